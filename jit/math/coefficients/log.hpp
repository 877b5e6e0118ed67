// Written by generate.sh from log.sollya. Each error is that of the approximation in exact arithmetic.
#pragma once

#include "math/polynomial.hpp"

namespace shapejit::math {

inline constexpr ByType<double> kLn2Head{0x1.62e4p-1, 0x1.62e42fefa38p-1};
inline constexpr ByType<double> kLn2Rest{0x1.7f7d1cp-20, 0x1.ef35793c7673p-45};

inline constexpr ByType<double> kLog2EHigh{0x1.715476p0, 0x1.71547652b82fep0};
inline constexpr ByType<double> kLog2ELow{0x1.4ae0bep-26, 0x1.777d0ffda0d23p-56};

inline constexpr ByType<double> kLog10EHigh{0x1.bcb7bp-2, 0x1.bcb7b1526e50ep-2};
inline constexpr ByType<double> kLog10ELow{0x1.526e5p-26, 0x1.95355baaafad3p-57};

inline constexpr ByType<double> kLog10Of2High{0x1.344134p-2, 0x1.34413509f79fep-2};
inline constexpr ByType<double> kLog10Of2Low{0x1.09f79ep-26, 0x1.e623e2566b02dp-55};

inline constexpr std::array kLog32F32InverseEntries{
    0x1p0F,     0x1.e8p-1F, 0x1.d8p-1F, 0x1.dp-1F,  0x1.cp-1F,  0x1.b8p-1F, 0x1.a8p-1F, 0x1.ap-1F,
    0x1.98p-1F, 0x1.88p-1F, 0x1.8p-1F,  0x1.78p-1F, 0x1.7p-1F,  0x1.68p-1F, 0x1.6p-1F,  0x1.58p-1F,
    0x1.5p-1F,  0x1.48p-1F, 0x1.48p-1F, 0x1.4p-1F,  0x1.38p-1F, 0x1.3p-1F,  0x1.3p-1F,  0x1.28p-1F,
    0x1.2p-1F,  0x1.2p-1F,  0x1.18p-1F, 0x1.1p-1F,  0x1.1p-1F,  0x1.08p-1F, 0x1.08p-1F, 0x1p-1F};
inline constexpr ir::Table kLog32F32Inverse{"log.inverse", kLog32F32InverseEntries};
inline constexpr std::array kLog32F32HeadEntries{
    0.0F,         0x1.894p-5F,  0x1.4d3p-4F,  0x1.933p-4F,  0x1.1178p-3F, 0x1.365cp-3F, 0x1.823cp-3F,
    0x1.a93cp-3F, 0x1.d1p-3F,   0x1.1178p-2F, 0x1.2696p-2F, 0x1.3c24p-2F, 0x1.522ap-2F, 0x1.68acp-2F,
    0x1.7faep-2F, 0x1.973ap-2F, 0x1.af52p-2F, 0x1.c7fep-2F, 0x1.c7fep-2F, 0x1.e148p-2F, 0x1.fb34p-2F,
    0x1.0ae7p-1F, 0x1.0ae7p-1F, 0x1.188ep-1F, 0x1.2696p-1F, 0x1.2696p-1F, 0x1.3502p-1F, 0x1.43d9p-1F,
    0x1.43d9p-1F, 0x1.5322p-1F, 0x1.5322p-1F, 0x1.62e4p-1F};
inline constexpr ir::Table kLog32F32Head{"log.head", kLog32F32HeadEntries};
inline constexpr std::array kLog32F32RestEntries{0.0F,
                                                 0x1.54294p-18F,
                                                 0x1.15d208p-20F,
                                                 0x1.797566p-18F,
                                                 0x1.d044fcp-20F,
                                                 0x1.e580acp-18F,
                                                 0x1.6551a4p-23F,
                                                 0x1.69e456p-18F,
                                                 0x1.bf932ap-18F,
                                                 0x1.d044fcp-19F,
                                                 0x1.089a6ep-21F,
                                                 0x1.277334p-18F,
                                                 0x1.c0e714p-19F,
                                                 0x1.07d38ep-19F,
                                                 0x1.a3bd82p-18F,
                                                 0x1.a189acp-21F,
                                                 0x1.2a491ap-19F,
                                                 0x1.9c7456p-18F,
                                                 0x1.9c7456p-18F,
                                                 0x1.4344e4p-19F,
                                                 0x1.8af7a4p-18F,
                                                 0x1.b8b416p-19F,
                                                 0x1.b8b416p-19F,
                                                 0x1.c81e48p-18F,
                                                 0x1.089a6ep-20F,
                                                 0x1.089a6ep-20F,
                                                 0x1.15b3b2p-18F,
                                                 0x1.fe5f24p-18F,
                                                 0x1.fe5f24p-18F,
                                                 0x1.c4d0dp-18F,
                                                 0x1.c4d0dp-18F,
                                                 0x1.7f7d1cp-20F};
inline constexpr ir::Table kLog32F32Rest{"log.rest", kLog32F32RestEntries};
inline constexpr LogTables kLog32F32{&kLog32F32Inverse, &kLog32F32Head, &kLog32F32Rest};

// Error: 2^-25.9
inline constexpr std::array kLog32F32Series{-0x1.00003p-1, 0x1.5569b8p-2, -0x1.f65b28p-3};

// Error: 2^-32
inline constexpr std::array kPow32F32Series{0x1.5555cap-2, -0x1.000fd6p-2, 0x1.8fd18ap-3};

inline constexpr std::array kLog16F64InverseEntries{
    0x1p0,    0x1.dp-1, 0x1.cp-1, 0x1.ap-1, 0x1.9p-1, 0x1.8p-1, 0x1.7p-1, 0x1.6p-1,
    0x1.5p-1, 0x1.4p-1, 0x1.3p-1, 0x1.3p-1, 0x1.2p-1, 0x1.1p-1, 0x1.1p-1, 0x1p-1};
inline constexpr ir::Table kLog16F64Inverse{"log.inverse", kLog16F64InverseEntries};
inline constexpr std::array kLog16F64HeadEntries{0.0,
                                                 0x1.9335e5d594p-4,
                                                 0x1.1178e8227ep-3,
                                                 0x1.a93ed3c8adp-3,
                                                 0x1.f991c6cb3bp-3,
                                                 0x1.269621134d8p-2,
                                                 0x1.522ae0738ap-2,
                                                 0x1.7fafa3bd81p-2,
                                                 0x1.af5295248c8p-2,
                                                 0x1.e148a1a272p-2,
                                                 0x1.0ae76e2d054p-1,
                                                 0x1.0ae76e2d054p-1,
                                                 0x1.269621134d8p-1,
                                                 0x1.43d9ff2f92p-1,
                                                 0x1.43d9ff2f92p-1,
                                                 0x1.62e42fefa38p-1};
inline constexpr ir::Table kLog16F64Head{"log.head", kLog16F64HeadEntries};
inline constexpr std::array kLog16F64RestEntries{0.0,
                                                 0x1.3115c3abd47dap-45,
                                                 0x1.1ef78ce2d07f2p-45,
                                                 0x1.3c6de57d4ef4cp-44,
                                                 0x1.bcbecca0cdf3p-46,
                                                 0x1.c93c1df5bb3b6p-45,
                                                 0x1.ebe708164c759p-45,
                                                 0x1.46fb79bf6d4cbp-44,
                                                 0x1.7419d56c45dd4p-44,
                                                 0x1.b36537e3375b2p-44,
                                                 0x1.f486b887e7e27p-46,
                                                 0x1.f486b887e7e27p-46,
                                                 0x1.c93c1df5bb3b6p-44,
                                                 0x1.e267b0b7efae1p-44,
                                                 0x1.e267b0b7efae1p-44,
                                                 0x1.ef35793c7673p-45};
inline constexpr ir::Table kLog16F64Rest{"log.rest", kLog16F64RestEntries};
inline constexpr LogTables kLog16F64{&kLog16F64Inverse, &kLog16F64Head, &kLog16F64Rest};

// Error: 2^-55.4
inline constexpr std::array kLog16F64Series{
    -0x1.fffffffffffdfp-2, 0x1.5555555556239p-2,  -0x1.000000003de2cp-2,
    0x1.99999982bdc73p-3,  -0x1.555550df4d5c5p-3, 0x1.249298eeb5521p-3,
    -0x1.00106f723bdb7p-3, 0x1.c700708d01f1ap-4,  -0x1.7046cdee5cf84p-4};

inline constexpr std::array kLog32F64InverseEntries{
    0x1p0,     0x1.e8p-1, 0x1.d8p-1, 0x1.dp-1,  0x1.cp-1,  0x1.b8p-1, 0x1.a8p-1, 0x1.ap-1,
    0x1.98p-1, 0x1.88p-1, 0x1.8p-1,  0x1.78p-1, 0x1.7p-1,  0x1.68p-1, 0x1.6p-1,  0x1.58p-1,
    0x1.5p-1,  0x1.48p-1, 0x1.48p-1, 0x1.4p-1,  0x1.38p-1, 0x1.3p-1,  0x1.3p-1,  0x1.28p-1,
    0x1.2p-1,  0x1.2p-1,  0x1.18p-1, 0x1.1p-1,  0x1.1p-1,  0x1.08p-1, 0x1.08p-1, 0x1p-1};
inline constexpr ir::Table kLog32F64Inverse{"log.inverse", kLog32F64InverseEntries};
inline constexpr std::array kLog32F64HeadEntries{0.0,
                                                 0x1.894aa149f8p-5,
                                                 0x1.4d3115d206p-4,
                                                 0x1.9335e5d594p-4,
                                                 0x1.1178e8227ep-3,
                                                 0x1.365fcb0159p-3,
                                                 0x1.823c16551ap-3,
                                                 0x1.a93ed3c8adp-3,
                                                 0x1.d1037f2655p-3,
                                                 0x1.1178e8227ep-2,
                                                 0x1.269621134d8p-2,
                                                 0x1.3c25277333p-2,
                                                 0x1.522ae0738ap-2,
                                                 0x1.68ac83e9c68p-2,
                                                 0x1.7fafa3bd81p-2,
                                                 0x1.973a343135p-2,
                                                 0x1.af5295248c8p-2,
                                                 0x1.c7ff9c7455p-2,
                                                 0x1.c7ff9c7455p-2,
                                                 0x1.e148a1a272p-2,
                                                 0x1.fb358af7a48p-2,
                                                 0x1.0ae76e2d054p-1,
                                                 0x1.0ae76e2d054p-1,
                                                 0x1.188ee40f23cp-1,
                                                 0x1.269621134d8p-1,
                                                 0x1.269621134d8p-1,
                                                 0x1.35028ad9d8cp-1,
                                                 0x1.43d9ff2f92p-1,
                                                 0x1.43d9ff2f92p-1,
                                                 0x1.5322e268678p-1,
                                                 0x1.5322e268678p-1,
                                                 0x1.62e42fefa38p-1};
inline constexpr ir::Table kLog32F64Head{"log.head", kLog32F64HeadEntries};
inline constexpr std::array kLog32F64RestEntries{0.0,
                                                 0x1.9a19a8be97661p-44,
                                                 0x1.eac5da7d0b1e1p-44,
                                                 0x1.3115c3abd47dap-45,
                                                 0x1.1ef78ce2d07f2p-45,
                                                 0x1.62fa8234b7289p-51,
                                                 0x1.e0ddb9a631e83p-46,
                                                 0x1.3c6de57d4ef4cp-44,
                                                 0x1.cf6b031492124p-44,
                                                 0x1.1ef78ce2d07f2p-44,
                                                 0x1.c93c1df5bb3b6p-45,
                                                 0x1.83b54b606bd5cp-46,
                                                 0x1.ebe708164c759p-45,
                                                 0x1.0a0d32756ebap-45,
                                                 0x1.46fb79bf6d4cbp-44,
                                                 0x1.ab73b16bf4984p-44,
                                                 0x1.7419d56c45dd4p-44,
                                                 0x1.324911f56db29p-44,
                                                 0x1.324911f56db29p-44,
                                                 0x1.b36537e3375b2p-44,
                                                 0x1.085fa3c164935p-47,
                                                 0x1.f486b887e7e27p-46,
                                                 0x1.f486b887e7e27p-46,
                                                 0x1.4cc4ef8ab465p-46,
                                                 0x1.c93c1df5bb3b6p-44,
                                                 0x1.c93c1df5bb3b6p-44,
                                                 0x1.0b83f9527e6acp-46,
                                                 0x1.e267b0b7efae1p-44,
                                                 0x1.e267b0b7efae1p-44,
                                                 0x1.5ccc45d257531p-47,
                                                 0x1.5ccc45d257531p-47,
                                                 0x1.ef35793c7673p-45};
inline constexpr ir::Table kLog32F64Rest{"log.rest", kLog32F64RestEntries};
inline constexpr LogTables kLog32F64{&kLog32F64Inverse, &kLog32F64Head, &kLog32F64Rest};

// Error: 2^-64.4
inline constexpr std::array kPow32F64Series{
    0x1.5555555555562p-2, -0x1.00000000007e6p-2, 0x1.999999994afdap-3, -0x1.5555552ac6e17p-3,
    0x1.24924c3407decp-3, -0x1.00023e75d8c4p-3,  0x1.c736a4b746739p-4, -0x1.865f1bd1631a2p-4};

inline constexpr std::array kShortLog32F32InverseEntries{
    0x1p0F,         0x1.e9108ap-1F, 0x1.dacd28p-1F, 0x1.cd742cp-1F, 0x1.c0d704p-1F, 0x1.b4ddc2p-1F,
    0x1.a9885ep-1F, 0x1.9ed3e6p-1F, 0x1.949922p-1F, 0x1.8ac862p-1F, 0x1.8193acp-1F, 0x1.78a7f4p-1F,
    0x1.7019cp-1F,  0x1.681b4p-1F,  0x1.604b7cp-1F, 0x1.58d84cp-1F, 0x1.51ce3ap-1F, 0x1.4b09b2p-1F,
    0x1.4476a8p-1F, 0x1.3e329p-1F,  0x1.3805f2p-1F, 0x1.322c0ap-1F, 0x1.2c9d36p-1F, 0x1.272788p-1F,
    0x1.21f668p-1F, 0x1.1cee5ep-1F, 0x1.181cfep-1F, 0x1.13595p-1F,  0x1.0ed8ap-1F,  0x1.0a71ap-1F,
    0x1.0631aap-1F, 0x1p-1F};
inline constexpr ir::Table kShortLog32F32Inverse{"log.inverse", kShortLog32F32InverseEntries};
inline constexpr std::array kShortLog32F32HeadEntries{
    0.0F,           0x1.777088p-5F, 0x1.34f406p-4F, 0x1.a9bfdp-4F,  0x1.0da2e6p-3F, 0x1.45033ap-3F,
    0x1.7ad84cp-3F, 0x1.af0656p-3F, 0x1.e2293cp-3F, 0x1.0a3a9p-2F,  0x1.2263ep-2F,  0x1.3a5c26p-2F,
    0x1.51e33cp-2F, 0x1.685f04p-2F, 0x1.7ed424p-2F, 0x1.94b722p-2F, 0x1.a9d5aap-2F, 0x1.be8edcp-2F,
    0x1.d31966p-2F, 0x1.e71168p-2F, 0x1.fb2208p-2F, 0x1.074246p-1F, 0x1.10a37ap-1F, 0x1.1a05dcp-1F,
    0x1.231bfep-1F, 0x1.2c124ep-1F, 0x1.34cd8ap-1F, 0x1.3d9616p-1F, 0x1.46072ep-1F, 0x1.4e6b22p-1F,
    0x1.56a69ep-1F, 0x1.62e43p-1F};
inline constexpr ir::Table kShortLog32F32Head{"log.head", kShortLog32F32HeadEntries};
inline constexpr LogTables kShortLog32F32{&kShortLog32F32Inverse, &kShortLog32F32Head, nullptr};

// Error: 2^-30.2
inline constexpr std::array kLogOfQuotientF32{0x1.55557ap-1, 0x1.995ed6p-2, 0x1.31e096p-2};

// Error: 2^-59.4
inline constexpr std::array kLogOfQuotientF64{
    0x1.5555555555594p-1, 0x1.999999997f6f8p-2, 0x1.249249424137p-2, 0x1.c71c51d01b16cp-3,
    0x1.74664992e5113p-3, 0x1.39a0bb5f6a829p-3, 0x1.2f0edc758866cp-3};
inline constexpr ByType<Coefficients> kLogOfQuotient{kLogOfQuotientF32, kLogOfQuotientF64};

// Error: 2^-37.6
inline constexpr std::array kLogNearCenterF32{0x1.555552p-4, 0x1.99f80ap-7};

// Error: 2^-70.2
inline constexpr std::array kLogNearCenterF64{0x1.5555555555555p-4, 0x1.999999999af07p-7,
                                              0x1.24924916d4043p-9, 0x1.c71cd7033d074p-12,
                                              0x1.7436c1c32dd56p-14};
inline constexpr ByType<Coefficients> kLogNearCenter{kLogNearCenterF32, kLogNearCenterF64};
inline constexpr std::array kLogOfCenterF32HeadEntries{
    0.0F, 0x1.e27p-4F, 0x1.c8fcp-3F, 0x1.4618p-2F, 0x1.9f32p-2F, 0x1.f128p-2F, 0x1.1e85p-1F, 0x1.41d8p-1F};
inline constexpr ir::Table kLogOfCenterF32Head{"log.head", kLogOfCenterF32HeadEntries};
inline constexpr std::array kLogOfCenterF32RestEntries{
    0.0F,           0x1.db8abcp-22F, 0x1.be3cd4p-18F, 0x1.78438cp-19F, 0x1.f65fccp-21F,
    0x1.ebf5ep-19F, 0x1.ebce08p-18F, 0x1.fd08cep-18F};
inline constexpr ir::Table kLogOfCenterF32Rest{"log.rest", kLogOfCenterF32RestEntries};
inline constexpr std::array kLogOfCenterF64HeadEntries{0.0,
                                                       0x1.e27076e2aep-4,
                                                       0x1.c8ff7c79a9p-3,
                                                       0x1.4618bc21c58p-2,
                                                       0x1.9f323ecbf98p-2,
                                                       0x1.f128f5fafp-2,
                                                       0x1.1e85f5e704p-1,
                                                       0x1.41d8fe8467p-1};
inline constexpr ir::Table kLogOfCenterF64Head{"log.head", kLogOfCenterF64HeadEntries};
inline constexpr std::array kLogOfCenterF64RestEntries{0.0,
                                                       0x1.2e5e9ea87ffe2p-44,
                                                       0x1.443584bb03de6p-44,
                                                       0x1.b09f42decdecdp-44,
                                                       0x1.2fcada35d9bdp-48,
                                                       0x1.bb2cd720ec44cp-44,
                                                       0x1.a07bd8b34be7cp-46,
                                                       0x1.5732325e617a3p-44};
inline constexpr ir::Table kLogOfCenterF64Rest{"log.rest", kLogOfCenterF64RestEntries};

// Error: 2^-27.7
inline constexpr std::array kLog1pOfFractionF32{0x1.5555p-4, 0x1.99d28p-7, 0x1.1eb69cp-9, 0x1.1ef38p-11};

// Error: 2^-59.4
inline constexpr std::array kLog1pOfFractionF64{
    0x1.5555555555534p-4,  0x1.99999999a094bp-7,  0x1.2492492080b75p-9,  0x1.c71c7420cc32dp-12,
    0x1.745cb38865e5p-14,  0x1.3b1de341cf4a1p-16, 0x1.1067751e12a4dp-18, 0x1.efdc173fc61e7p-21,
    0x1.55a4adaf2c4ebp-23, 0x1.5c810bc7202aep-24};
inline constexpr ByType<Coefficients> kLog1pOfFraction{kLog1pOfFractionF32, kLog1pOfFractionF64};

}  // namespace shapejit::math
