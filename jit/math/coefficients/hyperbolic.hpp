// Written by generate.sh from hyperbolic.sollya. Each error is that of the approximation in exact arithmetic.
#pragma once

#include "math/polynomial.hpp"

namespace shapejit::math {

// Error: 2^-25
inline constexpr std::array kTanh32CenterEntries{
    0.0F,           0x1.3a0f6ep-4F, 0x1.3812f2p-3F, 0x1.d5d474p-3F, 0x1.38c2f6p-2F, 0x1.872498p-2F,
    0x1.d57c72p-2F, 0x1.12337ep-1F, 0x1.4d86d6p-1F, 0x1.9a4c8cp-1F, 0x1.e79d9ap-1F, 0x1.1bb794p0F,
    0x1.43f414p0F,  0x1.6adep0F,    0x1.9087aep0F,  0x1.b66ca2p0F,  0x1.f1fa0ap0F,  0x1.20d1eep1F,
    0x1.478092p1F,  0x1.6db634p1F,  0x1.961ba8p1F,  0x1.bc0e5cp1F,  0x1.e4fc1ap1F,  0x1.048e18p2F,
    0x1.2368e4p2F,  0x1.49c8fep2F,  0x1.712424p2F,  0x1.98746ep2F,  0x1.bfea74p2F,  0x1.e8072ep2F,
    0x1.07d362p3F,  0x1.24p3F};
inline constexpr ir::Table kTanh32Center{"tanh.center", kTanh32CenterEntries};
inline constexpr std::array kTanh32C0Entries{
    0.0F,           0x1.39723ep-4F, 0x1.35ae4ap-3F, 0x1.cdc1f4p-3F, 0x1.2f62b8p-2F, 0x1.752b02p-2F,
    0x1.b72392p-2F, 0x1.f55cb2p-2F, 0x1.252f1p-1F,  0x1.546094p-1F, 0x1.7b517cp-1F, 0x1.9b5dccp-1F,
    0x1.b48274p-1F, 0x1.c733ap-1F,  0x1.d512a2p-1F, 0x1.dfb9e6p-1F, 0x1.eb7e0ap-1F, 0x1.f4e41cp-1F,
    0x1.f9e66cp-1F, 0x1.fca22p-1F,  0x1.fe34dp-1F,  0x1.ff0202p-1F, 0x1.ff79f2p-1F, 0x1.ffb3cp-1F,
    0x1.ffe2ecp-1F, 0x1.fff73cp-1F, 0x1.fffd7p-1F,  0x1.ffff4p-1F,  0x1.ffffc8p-1F, 0x1.fffffp-1F,
    0x1.fffffcp-1F, 0x1p0F};
inline constexpr ir::Table kTanh32C0{"tanh.c0", kTanh32C0Entries};
inline constexpr std::array kTanh32C1Entries{
    0x1p0F,          0x1.fd006cp-1F,  0x1.f44b0cp-1F,  0x1.e5f8dep-1F,  0x1.d30ea4p-1F,  0x1.bc0134p-1F,
    0x1.a1d6ap-1F,   0x1.854382p-1F,  0x1.581db2p-1F,  0x1.1db7cp-1F,   0x1.cdf5c6p-2F,  0x1.6af9c8p-2F,
    0x1.17b36ep-2F,  0x1.ad2eeep-3F,  0x1.490572p-3F,  0x1.f41b3p-4F,   0x1.418c44p-4F,  0x1.5f9fd2p-5F,
    0x1.840fcap-6F,  0x1.ad8316p-7F,  0x1.ca5f82p-8F,  0x1.fb7b2cp-9F,  0x1.0bf776p-9F,  0x1.30e6e8p-10F,
    0x1.d107p-12F,   0x1.1862bep-13F, 0x1.47dfd6p-15F, 0x1.7fe628p-17F, 0x1.bf81dap-19F, 0x1.ff644ap-21F,
    0x1.0f23c4p-22F, 0x1.977292p-25F};
inline constexpr ir::Table kTanh32C1{"tanh.c1", kTanh32C1Entries};
inline constexpr std::array kTanh32C2Entries{
    0x1.6d4fd2p-20F,  -0x1.379b06p-4F, -0x1.2e99e4p-3F,  -0x1.b647eep-3F, -0x1.14c138p-2F,  -0x1.439c54p-2F,
    -0x1.66605p-2F,   -0x1.7d2cfcp-2F, -0x1.8a19eap-2F,  -0x1.7be3c6p-2F, -0x1.563e9ap-2F,  -0x1.23a218p-2F,
    -0x1.dcec88p-3F,  -0x1.7d9366p-3F, -0x1.2d700cp-3F,  -0x1.d49566p-4F, -0x1.34aca6p-4F,  -0x1.57fe04p-5F,
    -0x1.7f715p-6F,   -0x1.aab6eap-7F, -0x1.c8bdaep-8F,  -0x1.fa869p-9F,  -0x1.0bbeaep-9F,  -0x1.30a716p-10F,
    -0x1.d0dbbp-12F,  -0x1.1866p-13F,  -0x1.47e08ep-15F, -0x1.80df2p-17F, -0x1.b6cf8ap-19F, -0x1.ed265ap-21F,
    -0x1.1861cep-20F, -0x1.9c6e7p-25F};
inline constexpr ir::Table kTanh32C2{"tanh.c2", kTanh32C2Entries};
inline constexpr std::array kTanh32C3Entries{
    -0x1.558e08p-2F, -0x1.4d22bep-2F, -0x1.367342p-2F, -0x1.12704p-2F,  -0x1.ca8f5p-3F,  -0x1.641292p-3F,
    -0x1.f3995p-4F,  -0x1.23bf2ap-4F, -0x1.0aa108p-8F, 0x1.eccae8p-5F,  0x1.8cbc24p-4F,  0x1.c4479p-4F,
    0x1.b7c262p-4F,  0x1.882d24p-4F,  0x1.4cf9dap-4F,  0x1.106fbep-4F,  0x1.7b634ep-5F,  0x1.b88a76p-6F,
    0x1.f589fep-7F,  0x1.1a33dap-7F,  0x1.3011dep-8F,  0x1.52427ep-9F,  0x1.66509ap-10F, 0x1.98521ep-11F,
    0x1.3d30dcp-12F, 0x1.7eb3ecp-14F, 0x1.bf9a42p-16F, 0x1.061f2cp-17F, 0x1.2fd924p-19F, 0x1.53bfc4p-21F,
    0x1.7136e4p-21F, 0x1.d38eb8p-26F};
inline constexpr ir::Table kTanh32C3{"tanh.c3", kTanh32C3Entries};
inline constexpr std::array kTanh32C4Entries{
    0x1.403fa6p-7F,  0x1.93545p-5F,    0x1.866f1p-4F,    0x1.0bcd04p-3F,   0x1.402d28p-3F,   0x1.59fb2ep-3F,
    0x1.58cdcep-3F,  0x1.455fep-3F,    0x1.0c2d82p-3F,   0x1.557712p-4F,   0x1.4069fep-5F,   0x1.9b0d1p-8F,
    -0x1.bda1d2p-7F, -0x1.73b6e2p-6F,  -0x1.9d0576p-6F,  -0x1.8a44ccp-6F,  -0x1.39ca8ap-6F,  -0x1.9213aap-7F,
    -0x1.dc46dcp-8F, -0x1.0f37bap-8F,  -0x1.2e152cp-9F,  -0x1.4be34p-10F,  -0x1.5fc46p-11F,  -0x1.9bd49ep-12F,
    -0x1.3fec5p-13F, -0x1.7c41a4p-15F, -0x1.bf1ccep-17F, -0x1.ebef9ep-19F, -0x1.c7329cp-20F, -0x1.4a4f6ep-21F,
    0x1.b130ap-18F,  -0x1.c423f6p-26F};
inline constexpr ir::Table kTanh32C4{"tanh.c4", kTanh32C4Entries};
inline constexpr std::array kTanh32Columns{&kTanh32C0, &kTanh32C1, &kTanh32C2, &kTanh32C3, &kTanh32C4};
inline constexpr Piecewise kTanh32{.limit = 0x1.24p3,
                                   .slope = 0x1.a2ep1,
                                   .offset = 0x1.1p1,
                                   .index_shift = 20,
                                   .center = &kTanh32Center,
                                   .columns = kTanh32Columns};

// Error: 2^-22.5
inline constexpr std::array kTanh8CenterEntries{0.0F,          0x1.3c7fcep-2F, 0x1.8c1b8ap-1F, 0x1.65b72p0F,
                                                0x1.29a932p1F, 0x1.c78614p1F,  0x1.5ac36cp2F,  0x1.24p3F};
inline constexpr ir::Table kTanh8Center{"tanh.center", kTanh8CenterEntries};
inline constexpr std::array kTanh8C0Entries{0.0F,           0x1.32caap-2F,  0x1.4c4fb2p-1F, 0x1.c500dcp-1F,
                                            0x1.f64f8ep-1F, 0x1.ff2ba4p-1F, 0x1.fffad8p-1F, 0x1p0F};
inline constexpr ir::Table kTanh8C0{"tanh.c0", kTanh8C0Entries};
inline constexpr std::array kTanh8C1Entries{0x1p0F,         0x1.d20aep-1F,  0x1.2850d8p-1F,  0x1.bcc7bp-3F,
                                            0x1.331e38p-5F, 0x1.a867c8p-9F, 0x1.4bf266p-14F, 0x1.91365ep-25F};
inline constexpr ir::Table kTanh8C1{"tanh.c1", kTanh8C1Entries};
inline constexpr std::array kTanh8C2Entries{-0x1.dc8ce8p-24F, -0x1.1740d8p-2F, -0x1.80a762p-2F,
                                            -0x1.89875p-3F,   -0x1.2d481ep-5F, -0x1.a7b488p-9F,
                                            -0x1.4b4568p-14F, -0x1.1fb22ap-24F};
inline constexpr ir::Table kTanh8C2{"tanh.c2", kTanh8C2Entries};
inline constexpr std::array kTanh8C3Entries{-0x1.5552a8p-2F, -0x1.c611ap-3F,  0x1.9f9a8ep-5F,
                                            0x1.8fff64p-4F,  0x1.829574p-6F,  0x1.18e7eap-9F,
                                            0x1.a42158p-15F, -0x1.bc26e4p-25F};
inline constexpr ir::Table kTanh8C3{"tanh.c3", kTanh8C3Entries};
inline constexpr std::array kTanh8C4Entries{-0x1.408b06p-12F, 0x1.42162ap-3F,  0x1.7ae0b2p-4F,
                                            -0x1.6e1cp-6F,    -0x1.65a972p-7F, -0x1.174222p-10F,
                                            -0x1.a7a4acp-16F, -0x1.325c4ap-23F};
inline constexpr ir::Table kTanh8C4{"tanh.c4", kTanh8C4Entries};
inline constexpr std::array kTanh8C5Entries{0x1.19447p-3F,  0x1.81f154p-5F,  -0x1.f11a3p-5F, -0x1.1e31e6p-7F,
                                            0x1.d9ad14p-9F, 0x1.d427b8p-12F, 0x1.c3d7ap-17F, -0x1.465c8p-24F};
inline constexpr ir::Table kTanh8C5{"tanh.c5", kTanh8C5Entries};
inline constexpr std::array kTanh8C6Entries{-0x1.883a4ap-6F,  -0x1.1e9512p-4F,  -0x1.d96936p-11F,
                                            0x1.57f596p-7F,   -0x1.578cd8p-11F, -0x1.2ceddp-13F,
                                            -0x1.27acb4p-18F, -0x1.8b04e2p-26F};
inline constexpr ir::Table kTanh8C6{"tanh.c6", kTanh8C6Entries};
inline constexpr std::array kTanh8Columns{&kTanh8C0, &kTanh8C1, &kTanh8C2, &kTanh8C3,
                                          &kTanh8C4, &kTanh8C5, &kTanh8C6};
inline constexpr Piecewise kTanh8{.limit = 0x1.24p3,
                                  .slope = 0x1.9dap1,
                                  .offset = 0x1.4p1,
                                  .index_shift = 22,
                                  .center = &kTanh8Center,
                                  .columns = kTanh8Columns};

}  // namespace shapejit::math
