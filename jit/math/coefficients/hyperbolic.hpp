// Written by generate.sh from hyperbolic.sollya. Each error is that of the approximation in exact arithmetic.
#pragma once

#include "math/polynomial.hpp"

namespace shapejit::math {

// Error: 2^-25
inline constexpr std::array kTanh32F32CenterEntries{
    0.0F,           0x1.3a0f6ep-4F, 0x1.3812f2p-3F, 0x1.d5d474p-3F, 0x1.38c2f6p-2F, 0x1.872498p-2F,
    0x1.d57c72p-2F, 0x1.12337ep-1F, 0x1.4d86d6p-1F, 0x1.9a4c8cp-1F, 0x1.e79d9ap-1F, 0x1.1bb794p0F,
    0x1.43f414p0F,  0x1.6adep0F,    0x1.9087aep0F,  0x1.b66ca2p0F,  0x1.f1fa0ap0F,  0x1.20d1eep1F,
    0x1.478092p1F,  0x1.6db634p1F,  0x1.961ba8p1F,  0x1.bc0e5cp1F,  0x1.e4fc1ap1F,  0x1.048e18p2F,
    0x1.2368e4p2F,  0x1.49c8fep2F,  0x1.712424p2F,  0x1.98746ep2F,  0x1.bfea74p2F,  0x1.e8072ep2F,
    0x1.07d362p3F,  0x1.24p3F};
inline constexpr ir::Table kTanh32F32Center{"tanh.center", kTanh32F32CenterEntries};
inline constexpr std::array kTanh32F32C0Entries{
    0.0F,           0x1.39723ep-4F, 0x1.35ae4ap-3F, 0x1.cdc1f4p-3F, 0x1.2f62b8p-2F, 0x1.752b02p-2F,
    0x1.b72392p-2F, 0x1.f55cb2p-2F, 0x1.252f1p-1F,  0x1.546094p-1F, 0x1.7b517cp-1F, 0x1.9b5dccp-1F,
    0x1.b48274p-1F, 0x1.c733ap-1F,  0x1.d512a2p-1F, 0x1.dfb9e6p-1F, 0x1.eb7e0ap-1F, 0x1.f4e41cp-1F,
    0x1.f9e66cp-1F, 0x1.fca22p-1F,  0x1.fe34dp-1F,  0x1.ff0202p-1F, 0x1.ff79f2p-1F, 0x1.ffb3cp-1F,
    0x1.ffe2ecp-1F, 0x1.fff73cp-1F, 0x1.fffd7p-1F,  0x1.ffff4p-1F,  0x1.ffffc8p-1F, 0x1.fffffp-1F,
    0x1.fffffcp-1F, 0x1p0F};
inline constexpr ir::Table kTanh32F32C0{"tanh.c0", kTanh32F32C0Entries};
inline constexpr std::array kTanh32F32C1Entries{
    0x1p0F,          0x1.fd006cp-1F,  0x1.f44b0cp-1F, 0x1.e5f8dep-1F,  0x1.d30ea4p-1F,  0x1.bc0134p-1F,
    0x1.a1d6ap-1F,   0x1.854382p-1F,  0x1.581db2p-1F, 0x1.1db7cp-1F,   0x1.cdf5c6p-2F,  0x1.6af9c8p-2F,
    0x1.17b37p-2F,   0x1.ad2efp-3F,   0x1.490572p-3F, 0x1.f41b3p-4F,   0x1.418c44p-4F,  0x1.5f9fdp-5F,
    0x1.840fcap-6F,  0x1.ad8318p-7F,  0x1.ca5f8p-8F,  0x1.fb7b3p-9F,   0x1.0bf774p-9F,  0x1.30e6eep-10F,
    0x1.d106c6p-12F, 0x1.1862dap-13F, 0x1.47dfep-15F, 0x1.7fe61cp-17F, 0x1.bf8192p-19F, 0x1.ff6386p-21F,
    0x1.0f0b6ep-22F, 0x1.977514p-25F};
inline constexpr ir::Table kTanh32F32C1{"tanh.c1", kTanh32F32C1Entries};
inline constexpr std::array kTanh32F32C2Entries{
    0x1.756502p-20F,  -0x1.379bfcp-4F,  -0x1.2e9a1cp-3F, -0x1.b6480cp-3F,  -0x1.14c14p-2F,   -0x1.439c56p-2F,
    -0x1.666052p-2F,  -0x1.7d2cfap-2F,  -0x1.8a19cep-2F, -0x1.7be3a4p-2F,  -0x1.563e8p-2F,   -0x1.23a206p-2F,
    -0x1.dcec5cp-3F,  -0x1.7d935p-3F,   -0x1.2d6feap-3F, -0x1.d49562p-4F,  -0x1.34acaep-4F,  -0x1.57fe48p-5F,
    -0x1.7f71bcp-6F,  -0x1.aab776p-7F,  -0x1.c8be56p-8F, -0x1.fa874ep-9F,  -0x1.0bbf18p-9F,  -0x1.30a794p-10F,
    -0x1.d0e78p-12F,  -0x1.186d02p-13F, -0x1.47e8dp-15F, -0x1.80e8aap-17F, -0x1.b6dbbep-19F, -0x1.ed30a4p-21F,
    -0x1.18a87ap-20F, -0x1.9c2366p-25F};
inline constexpr ir::Table kTanh32F32C2{"tanh.c2", kTanh32F32C2Entries};
inline constexpr std::array kTanh32F32C3Entries{
    -0x1.558eap-2F,  -0x1.4d228cp-2F, -0x1.36735p-2F,  -0x1.127038p-2F, -0x1.ca8f52p-3F, -0x1.641292p-3F,
    -0x1.f3994ep-4F, -0x1.23bf32p-4F, -0x1.0aa71p-8F,  0x1.eccb3ep-5F,  0x1.8cbc92p-4F,  0x1.c4478p-4F,
    0x1.b7bb26p-4F,  0x1.882998p-4F,  0x1.4cf95ap-4F,  0x1.106fc8p-4F,  0x1.7b634ap-5F,  0x1.b88b6ap-6F,
    0x1.f589fp-7F,   0x1.1a3302p-7F,  0x1.30126cp-8F,  0x1.524128p-9F,  0x1.66520ap-10F, 0x1.984deap-11F,
    0x1.3d3612p-12F, 0x1.7eafaap-14F, 0x1.bf9928p-16F, 0x1.06207ap-17F, 0x1.2fdf68p-19F, 0x1.53d06p-21F,
    0x1.724ff4p-21F, 0x1.d6254cp-26F};
inline constexpr ir::Table kTanh32F32C3{"tanh.c3", kTanh32F32C3Entries};
inline constexpr std::array kTanh32F32C4Entries{
    0x1.418c76p-7F,   0x1.99817ap-5F,   0x1.87d746p-4F,   0x1.0c2d84p-3F,  0x1.406074p-3F,   0x1.5a084ep-3F,
    0x1.58da78p-3F,   0x1.45537ap-3F,   0x1.0c0076p-3F,   0x1.5509e4p-4F,  0x1.3fc224p-5F,   0x1.976c1ep-8F,
    -0x1.c03274p-7F,  -0x1.745738p-6F,  -0x1.9e0072p-6F,  -0x1.8a51cp-6F,  -0x1.39c412p-6F,  -0x1.91dca6p-7F,
    -0x1.dbf014p-8F,  -0x1.0efeb2p-8F,  -0x1.2dd184p-9F,  -0x1.4b95bp-10F, -0x1.5f6dd4p-11F, -0x1.9b6658p-12F,
    -0x1.3ebb62p-13F, -0x1.7ad8c6p-15F, -0x1.bd7448p-17F, -0x1.ea05p-19F,  -0x1.c5f72ap-20F, -0x1.49c45cp-21F,
    0x1.b225eap-18F,  -0x1.c14a08p-26F};
inline constexpr ir::Table kTanh32F32C4{"tanh.c4", kTanh32F32C4Entries};
inline constexpr std::array kTanh32F32Columns{&kTanh32F32C0, &kTanh32F32C1, &kTanh32F32C2, &kTanh32F32C3,
                                              &kTanh32F32C4};
inline constexpr Piecewise kTanh32F32{.limit = 0x1.24p3,
                                      .slope = 0x1.a2ep1,
                                      .offset = 0x1.1p1,
                                      .index_shift = 20,
                                      .center = &kTanh32F32Center,
                                      .columns = kTanh32F32Columns};

// Error: 2^-28.7
inline constexpr std::array kTanhDivisorF32{0x1.55551ep-2, -0x1.6aa3c4p-6};

// Error: 2^-59.9
inline constexpr std::array kTanhDivisorF64{0x1.555555555553dp-2, -0x1.6c16c16beaaedp-6, 0x1.1566aaef08f86p-9,
                                            -0x1.bbd4148906fa3p-13, 0x1.63735751b1d19p-16};
inline constexpr ByType<Coefficients> kTanhDivisor{kTanhDivisorF32, kTanhDivisorF64};

}  // namespace shapejit::math
