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
    -0x1.555555575af9p-3,  0x1.24924a76202dcp-3, -0x1.00000376019b1p-3, 0x1.c71b61fbefee9p-4,
    -0x1.9993884d3100ep-4, 0x1.74859557a1073p-4, -0x1.56f400e4666f6p-4, 0x1.3c3758bada41dp-4,
    -0x1.0481223b2f03ep-4, 0x1.03ece41a56ab8p-5};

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
    -0x1.00106f723bdbp-3,  0x1.c700708d01d73p-4,  -0x1.7046cdee5c364p-4};

inline constexpr std::array kLog64F64InverseEntries{
    0x1p0,     0x1.f4p-1, 0x1.ecp-1, 0x1.e4p-1, 0x1.ep-1,  0x1.d8p-1, 0x1.dp-1,  0x1.ccp-1,
    0x1.c4p-1, 0x1.bcp-1, 0x1.b8p-1, 0x1.b4p-1, 0x1.acp-1, 0x1.a8p-1, 0x1.ap-1,  0x1.9cp-1,
    0x1.98p-1, 0x1.94p-1, 0x1.8cp-1, 0x1.88p-1, 0x1.84p-1, 0x1.8p-1,  0x1.7cp-1, 0x1.78p-1,
    0x1.74p-1, 0x1.7p-1,  0x1.6cp-1, 0x1.68p-1, 0x1.64p-1, 0x1.6p-1,  0x1.5cp-1, 0x1.58p-1,
    0x1.54p-1, 0x1.5p-1,  0x1.4cp-1, 0x1.48p-1, 0x1.48p-1, 0x1.44p-1, 0x1.4p-1,  0x1.3cp-1,
    0x1.38p-1, 0x1.38p-1, 0x1.34p-1, 0x1.3p-1,  0x1.3p-1,  0x1.2cp-1, 0x1.28p-1, 0x1.24p-1,
    0x1.24p-1, 0x1.2p-1,  0x1.2p-1,  0x1.1cp-1, 0x1.18p-1, 0x1.18p-1, 0x1.14p-1, 0x1.14p-1,
    0x1.1p-1,  0x1.0cp-1, 0x1.0cp-1, 0x1.08p-1, 0x1.08p-1, 0x1.04p-1, 0x1.04p-1, 0x1p-1};
inline constexpr ir::Table kLog64F64Inverse{"log.inverse", kLog64F64InverseEntries};
inline constexpr std::array kLog64F64HeadEntries{0.0,
                                                 0x1.8492528c88p-6,
                                                 0x1.466aed42dcp-5,
                                                 0x1.ccb73cddd8p-5,
                                                 0x1.08598b59e2p-4,
                                                 0x1.4d3115d206p-4,
                                                 0x1.9335e5d594p-4,
                                                 0x1.b6ac88dad4p-4,
                                                 0x1.fe89139dbcp-4,
                                                 0x1.23d712a49cp-3,
                                                 0x1.365fcb0159p-3,
                                                 0x1.4913d8333bp-3,
                                                 0x1.6f0128b756p-3,
                                                 0x1.823c16551ap-3,
                                                 0x1.a93ed3c8adp-3,
                                                 0x1.bd087383bdp-3,
                                                 0x1.d1037f2655p-3,
                                                 0x1.e530effe71p-3,
                                                 0x1.07138604d58p-2,
                                                 0x1.1178e8227ep-2,
                                                 0x1.1bf99635a68p-2,
                                                 0x1.269621134d8p-2,
                                                 0x1.314f1e1d358p-2,
                                                 0x1.3c25277333p-2,
                                                 0x1.4718dc271cp-2,
                                                 0x1.522ae0738ap-2,
                                                 0x1.5d5bddf5958p-2,
                                                 0x1.68ac83e9c68p-2,
                                                 0x1.741d876c678p-2,
                                                 0x1.7fafa3bd81p-2,
                                                 0x1.8b639a88b28p-2,
                                                 0x1.973a343135p-2,
                                                 0x1.a33440224f8p-2,
                                                 0x1.af5295248c8p-2,
                                                 0x1.bb9611b80ep-2,
                                                 0x1.c7ff9c7455p-2,
                                                 0x1.c7ff9c7455p-2,
                                                 0x1.d490246def8p-2,
                                                 0x1.e148a1a272p-2,
                                                 0x1.ee2a156b41p-2,
                                                 0x1.fb358af7a48p-2,
                                                 0x1.fb358af7a48p-2,
                                                 0x1.04360be76p-1,
                                                 0x1.0ae76e2d054p-1,
                                                 0x1.0ae76e2d054p-1,
                                                 0x1.11af823c758p-1,
                                                 0x1.188ee40f23cp-1,
                                                 0x1.1f8635fc614p-1,
                                                 0x1.1f8635fc614p-1,
                                                 0x1.269621134d8p-1,
                                                 0x1.269621134d8p-1,
                                                 0x1.2dbf557b0dcp-1,
                                                 0x1.35028ad9d8cp-1,
                                                 0x1.35028ad9d8cp-1,
                                                 0x1.3c6080c36bcp-1,
                                                 0x1.3c6080c36bcp-1,
                                                 0x1.43d9ff2f92p-1,
                                                 0x1.4b6fd6f970cp-1,
                                                 0x1.4b6fd6f970cp-1,
                                                 0x1.5322e268678p-1,
                                                 0x1.5322e268678p-1,
                                                 0x1.5af405c3648p-1,
                                                 0x1.5af405c3648p-1,
                                                 0x1.62e42fefa38p-1};
inline constexpr ir::Table kLog64F64Head{"log.head", kLog64F64HeadEntries};
inline constexpr std::array kLog64F64RestEntries{0.0,
                                                 0x1.2afa2e6d2f9e6p-44,
                                                 0x1.1f4c64521016cp-44,
                                                 0x1.965c36e09f5fep-44,
                                                 0x1.a0688a3fd9bf5p-44,
                                                 0x1.eac5da7d0b1e1p-44,
                                                 0x1.3115c3abd47dap-45,
                                                 0x1.b1bdff50225c7p-44,
                                                 0x1.56594d82f7a82p-44,
                                                 0x1.00d238fd3df5cp-46,
                                                 0x1.62fa8234b7289p-51,
                                                 0x1.5837954fdb678p-45,
                                                 0x1.577390d31ef0fp-44,
                                                 0x1.e0ddb9a631e83p-46,
                                                 0x1.3c6de57d4ef4cp-44,
                                                 0x1.15a1dd355f6a5p-44,
                                                 0x1.cf6b031492124p-44,
                                                 0x1.212276041f43p-51,
                                                 0x1.89cdb16ed4e91p-48,
                                                 0x1.1ef78ce2d07f2p-44,
                                                 0x1.ca6ed5147bdb7p-45,
                                                 0x1.c93c1df5bb3b6p-45,
                                                 0x1.38ec2966f61a4p-44,
                                                 0x1.83b54b606bd5cp-46,
                                                 0x1.06c18fb4c14c5p-44,
                                                 0x1.ebe708164c759p-45,
                                                 0x1.cbe9abeeb7344p-44,
                                                 0x1.0a0d32756ebap-45,
                                                 0x1.d8b0949dc60b3p-45,
                                                 0x1.46fb79bf6d4cbp-44,
                                                 0x1.7d28f0d0c7dc8p-44,
                                                 0x1.ab73b16bf4984p-44,
                                                 0x1.3c6457f9d79f5p-45,
                                                 0x1.7419d56c45dd4p-44,
                                                 0x1.7d85bf40a666dp-45,
                                                 0x1.324911f56db29p-44,
                                                 0x1.324911f56db29p-44,
                                                 0x1.35bafe9a767a8p-45,
                                                 0x1.b36537e3375b2p-44,
                                                 0x1.f27f45a470251p-45,
                                                 0x1.085fa3c164935p-47,
                                                 0x1.085fa3c164935p-47,
                                                 0x1.d6774030d58c4p-44,
                                                 0x1.f486b887e7e27p-46,
                                                 0x1.f486b887e7e27p-46,
                                                 0x1.53cdc223111a7p-44,
                                                 0x1.4cc4ef8ab465p-46,
                                                 0x1.2c6de9b00bf16p-44,
                                                 0x1.2c6de9b00bf16p-44,
                                                 0x1.c93c1df5bb3b6p-44,
                                                 0x1.c93c1df5bb3b6p-44,
                                                 0x1.a1646be1188fcp-44,
                                                 0x1.0b83f9527e6acp-46,
                                                 0x1.0b83f9527e6acp-46,
                                                 0x1.da91930603d88p-44,
                                                 0x1.da91930603d88p-44,
                                                 0x1.e267b0b7efae1p-44,
                                                 0x1.f7115ed4c541cp-49,
                                                 0x1.f7115ed4c541cp-49,
                                                 0x1.5ccc45d257531p-47,
                                                 0x1.5ccc45d257531p-47,
                                                 0x1.dfa63ac10c9fbp-45,
                                                 0x1.dfa63ac10c9fbp-45,
                                                 0x1.ef35793c7673p-45};
inline constexpr ir::Table kLog64F64Rest{"log.rest", kLog64F64RestEntries};
inline constexpr LogTables kLog64F64{&kLog64F64Inverse, &kLog64F64Head, &kLog64F64Rest};

// Error: 2^-67.1
inline constexpr std::array kPow64F64Series{
    0x1.5555555555565p-2, -0x1.0000000000089p-2, 0x1.9999999843da7p-3, -0x1.5555553522d7dp-3,
    0x1.24928d57e613dp-3, -0x1.0009fbb595bc6p-3, 0x1.beb9cc2ae4fe9p-4};

// Error: 2^-27.7
inline constexpr std::array kLog1pOfFractionF32{0x1.5555p-4, 0x1.99d28p-7, 0x1.1eb69cp-9, 0x1.1ef38p-11};

// Error: 2^-59.3
inline constexpr std::array kLog1pOfFractionF64{
    0x1.5555555555534p-4,  0x1.99999999a094bp-7,  0x1.2492492080b75p-9,  0x1.c71c7420cc32dp-12,
    0x1.745cb38865e4cp-14, 0x1.3b1de341cf58bp-16, 0x1.1067751e11514p-18, 0x1.efdc173fe4a84p-21,
    0x1.55a4adae7e114p-23, 0x1.5c810bc7e53f4p-24};
inline constexpr ByType<Coefficients> kLog1pOfFraction{kLog1pOfFractionF32, kLog1pOfFractionF64};

}  // namespace shapejit::math
