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

inline constexpr std::array kLog8F32InverseEntries{0x1p0F,    0x1.ap-1F, 0x1.8p-1F, 0x1.6p-1F,
                                                   0x1.4p-1F, 0x1.2p-1F, 0x1.2p-1F, 0x1p-1F};
inline constexpr ir::Table kLog8F32Inverse{"log.inverse", kLog8F32InverseEntries};
inline constexpr std::array kLog8F32HeadEntries{0.0F,         0x1.a93cp-3F, 0x1.2696p-2F, 0x1.7faep-2F,
                                                0x1.e148p-2F, 0x1.2696p-1F, 0x1.2696p-1F, 0x1.62e4p-1F};
inline constexpr ir::Table kLog8F32Head{"log.head", kLog8F32HeadEntries};
inline constexpr std::array kLog8F32RestEntries{0.0F,
                                                0x1.69e456p-18F,
                                                0x1.089a6ep-21F,
                                                0x1.a3bd82p-18F,
                                                0x1.4344e4p-19F,
                                                0x1.089a6ep-20F,
                                                0x1.089a6ep-20F,
                                                0x1.7f7d1cp-20F};
inline constexpr ir::Table kLog8F32Rest{"log.rest", kLog8F32RestEntries};
inline constexpr LogTables kLog8F32{&kLog8F32Inverse, &kLog8F32Head, &kLog8F32Rest};

// Error: 2^-27
inline constexpr std::array kLog8F32Series{-0x1.ffffecp-2, 0x1.55546ap-2, -0x1.0027eep-2, 0x1.9c925ap-3,
                                           -0x1.3755d4p-3};

inline constexpr std::array kLog16F32InverseEntries{
    0x1p0F,    0x1.dp-1F, 0x1.cp-1F, 0x1.ap-1F, 0x1.9p-1F, 0x1.8p-1F, 0x1.7p-1F, 0x1.6p-1F,
    0x1.5p-1F, 0x1.4p-1F, 0x1.3p-1F, 0x1.3p-1F, 0x1.2p-1F, 0x1.1p-1F, 0x1.1p-1F, 0x1p-1F};
inline constexpr ir::Table kLog16F32Inverse{"log.inverse", kLog16F32InverseEntries};
inline constexpr std::array kLog16F32HeadEntries{0.0F,         0x1.933p-4F,  0x1.1178p-3F, 0x1.a93cp-3F,
                                                 0x1.f99p-3F,  0x1.2696p-2F, 0x1.522ap-2F, 0x1.7faep-2F,
                                                 0x1.af52p-2F, 0x1.e148p-2F, 0x1.0ae7p-1F, 0x1.0ae7p-1F,
                                                 0x1.2696p-1F, 0x1.43d9p-1F, 0x1.43d9p-1F, 0x1.62e4p-1F};
inline constexpr ir::Table kLog16F32Head{"log.head", kLog16F32HeadEntries};
inline constexpr std::array kLog16F32RestEntries{0.0F,
                                                 0x1.797566p-18F,
                                                 0x1.d044fcp-20F,
                                                 0x1.69e456p-18F,
                                                 0x1.c6cb3cp-19F,
                                                 0x1.089a6ep-21F,
                                                 0x1.c0e714p-19F,
                                                 0x1.a3bd82p-18F,
                                                 0x1.2a491ap-19F,
                                                 0x1.4344e4p-19F,
                                                 0x1.b8b416p-19F,
                                                 0x1.b8b416p-19F,
                                                 0x1.089a6ep-20F,
                                                 0x1.fe5f24p-18F,
                                                 0x1.fe5f24p-18F,
                                                 0x1.7f7d1cp-20F};
inline constexpr ir::Table kLog16F32Rest{"log.rest", kLog16F32RestEntries};
inline constexpr LogTables kLog16F32{&kLog16F32Inverse, &kLog16F32Head, &kLog16F32Rest};

// Error: 2^-32.9
inline constexpr std::array kPow16F32Series{0x1.555552p-2, -0x1.00034p-2, 0x1.99f5f4p-3, -0x1.43159ap-3};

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

inline constexpr std::array kLog4F64InverseEntries{0x1p0, 0x1.8p-1, 0x1.4p-1, 0x1p-1};
inline constexpr ir::Table kLog4F64Inverse{"log.inverse", kLog4F64InverseEntries};
inline constexpr std::array kLog4F64HeadEntries{0.0, 0x1.269621134d8p-2, 0x1.e148a1a272p-2,
                                                0x1.62e42fefa38p-1};
inline constexpr ir::Table kLog4F64Head{"log.head", kLog4F64HeadEntries};
inline constexpr std::array kLog4F64RestEntries{0.0, 0x1.c93c1df5bb3b6p-45, 0x1.b36537e3375b2p-44,
                                                0x1.ef35793c7673p-45};
inline constexpr ir::Table kLog4F64Rest{"log.rest", kLog4F64RestEntries};
inline constexpr LogTables kLog4F64{&kLog4F64Inverse, &kLog4F64Head, &kLog4F64Rest};

// Error: 2^-55
inline constexpr std::array kLog4F64Series{
    -0x1.0000000000005p-1, 0x1.555555555593p-2,  -0x1.fffffffffb32ap-3, 0x1.999999983706bp-3,
    -0x1.555555575af9p-3,  0x1.24924a76202dbp-3, -0x1.00000376019aap-3, 0x1.c71b61fbf0011p-4,
    -0x1.9993884d3193bp-4, 0x1.748595579ec5fp-4, -0x1.56f400e44ba22p-4, 0x1.3c3758babd3ddp-4,
    -0x1.0481223c0cf1ep-4, 0x1.03ece41e1908fp-5};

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

// Error: 2^-27.7
inline constexpr std::array kLog1pOfFractionF32{0x1.5555p-4, 0x1.99d28p-7, 0x1.1eb69cp-9, 0x1.1ef38p-11};

// Error: 2^-59.4
inline constexpr std::array kLog1pOfFractionF64{
    0x1.5555555555534p-4,  0x1.99999999a094bp-7,  0x1.2492492080b75p-9,  0x1.c71c7420cc32dp-12,
    0x1.745cb38865e5p-14,  0x1.3b1de341cf4a1p-16, 0x1.1067751e12a4dp-18, 0x1.efdc173fc61e7p-21,
    0x1.55a4adaf2c4ebp-23, 0x1.5c810bc7202aep-24};
inline constexpr ByType<Coefficients> kLog1pOfFraction{kLog1pOfFractionF32, kLog1pOfFractionF64};

}  // namespace shapejit::math
