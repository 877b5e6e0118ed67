// Written by generate.sh from exp.sollya. Each error is that of the approximation in exact arithmetic.
#pragma once

#include "math/polynomial.hpp"

namespace shapejit::math {

inline constexpr ByType<double> kLn2High{0x1.62e43p-1, 0x1.62e42fefa39efp-1};
inline constexpr ByType<double> kLn2Low{-0x1.05c61p-29, 0x1.abc9e3b39803fp-56};
inline constexpr ByType<double> kLn2Short{0x1.62e8p-1, 0x1.62e42fefa4p-1};
inline constexpr ByType<double> kLn2ShortRest{-0x1.e8082ep-16, -0x1.8432a1b0e2634p-43};

// Error: 2^-25.1
inline constexpr std::array kExp8F32{0x1.000002p0, 0x1.00088ep-1, 0x1.553142p-3};
inline constexpr std::array kExp8F32PowersEntries{0x1p0F,        0x1.172b84p0F, 0x1.306fep0F,  0x1.4bfdaep0F,
                                                  0x1.6a09e6p0F, 0x1.8ace54p0F, 0x1.ae89fap0F, 0x1.d5818ep0F};
inline constexpr ir::Table kExp8F32Powers{"exp.powers", kExp8F32PowersEntries};

// Error: 2^-56.9
inline constexpr std::array kExp16F64{0x1.000000000000ap0,  0x1.fffffffffffd1p-2, 0x1.5555555405e14p-3,
                                      0x1.5555555760eefp-5, 0x1.11126edaa4081p-7, 0x1.6c161e53ea40ap-10};
inline constexpr std::array kExp16F64PowersEntries{0x1p0,
                                                   0x1.0b5586cf9890fp0,
                                                   0x1.172b83c7d517bp0,
                                                   0x1.2387a6e756238p0,
                                                   0x1.306fe0a31b715p0,
                                                   0x1.3dea64c123422p0,
                                                   0x1.4bfdad5362a27p0,
                                                   0x1.5ab07dd485429p0,
                                                   0x1.6a09e667f3bcdp0,
                                                   0x1.7a11473eb0187p0,
                                                   0x1.8ace5422aa0dbp0,
                                                   0x1.9c49182a3f09p0,
                                                   0x1.ae89f995ad3adp0,
                                                   0x1.c199bdd85529cp0,
                                                   0x1.d5818dcfba487p0,
                                                   0x1.ea4afa2a490dap0};
inline constexpr ir::Table kExp16F64Powers{"exp.powers", kExp16F64PowersEntries};

// Error: 2^-57.6
inline constexpr std::array kExp1F64{0x1p0,
                                     0x1.000000000000cp-1,
                                     0x1.5555555555517p-3,
                                     0x1.555555554fe3bp-5,
                                     0x1.1111111120957p-7,
                                     0x1.6c16c185f8e7fp-10,
                                     0x1.a01a015097968p-13,
                                     0x1.a01995dfbc6cep-16,
                                     0x1.71ded0a9d82e8p-19,
                                     0x1.28b0d8cee497fp-22,
                                     0x1.ae0499e06d78cp-26};

// Error: 2^-24.1
inline constexpr std::array kExp32F32{0x1.0000f6p0, 0x1.000028p-1};
inline constexpr std::array kExp32F32OffsetPowersEntries{
    0x1p0F,         0x1.fd9b0ep-1F, 0x1.fb5586p-1F, 0x1.f9301ep-1F, 0x1.f72b84p-1F, 0x1.f54874p-1F,
    0x1.f387a6p-1F, 0x1.f1e9ep-1F,  0x1.f06fep-1F,  0x1.ef1a74p-1F, 0x1.edea64p-1F, 0x1.ece086p-1F,
    0x1.ebfdaep-1F, 0x1.eb42b6p-1F, 0x1.eab07ep-1F, 0x1.ea47ecp-1F, 0x1.ea09e6p-1F, 0x1.e9f75ep-1F,
    0x1.ea1148p-1F, 0x1.ea589ap-1F, 0x1.eace54p-1F, 0x1.eb737cp-1F, 0x1.ec4918p-1F, 0x1.ed503cp-1F,
    0x1.ee89fap-1F, 0x1.eff77p-1F,  0x1.f199bep-1F, 0x1.f3720ep-1F, 0x1.f5818ep-1F, 0x1.f7c974p-1F,
    0x1.fa4afap-1F, 0x1.fd0766p-1F};
inline constexpr ir::Table kExp32F32OffsetPowers{"exp.offset_powers", kExp32F32OffsetPowersEntries};
inline constexpr std::array kExp8F32OffsetPowersEntries{0x1p0F,         0x1.f72b84p-1F, 0x1.f06fep-1F,
                                                        0x1.ebfdaep-1F, 0x1.ea09e6p-1F, 0x1.eace54p-1F,
                                                        0x1.ee89fap-1F, 0x1.f5818ep-1F};
inline constexpr ir::Table kExp8F32OffsetPowers{"exp.offset_powers", kExp8F32OffsetPowersEntries};
inline constexpr std::array kExp16F64OffsetPowersEntries{0x1p0,
                                                         0x1.fb5586cf9890fp-1,
                                                         0x1.f72b83c7d517bp-1,
                                                         0x1.f387a6e756238p-1,
                                                         0x1.f06fe0a31b715p-1,
                                                         0x1.edea64c123422p-1,
                                                         0x1.ebfdad5362a27p-1,
                                                         0x1.eab07dd485429p-1,
                                                         0x1.ea09e667f3bcdp-1,
                                                         0x1.ea11473eb0187p-1,
                                                         0x1.eace5422aa0dbp-1,
                                                         0x1.ec49182a3f09p-1,
                                                         0x1.ee89f995ad3adp-1,
                                                         0x1.f199bdd85529cp-1,
                                                         0x1.f5818dcfba487p-1,
                                                         0x1.fa4afa2a490dap-1};
inline constexpr ir::Table kExp16F64OffsetPowers{"exp.offset_powers", kExp16F64OffsetPowersEntries};

// Error: 2^-32.4
inline constexpr std::array kPreciseExp8F32{0x1p0, 0x1p-1, 0x1.555c88p-3, 0x1.55588ap-5};

// Error: 2^-58.2
inline constexpr std::array kPreciseExp8F64{0x1p0,
                                            0x1.0000000000116p-1,
                                            0x1.55555555552d2p-3,
                                            0x1.55555547c8f71p-5,
                                            0x1.1111111cd35a9p-7,
                                            0x1.6c1cca29f33f2p-10,
                                            0x1.a01936cdbe67ep-13};
inline constexpr std::array kPreciseExp8F64PowersEntries{0x1p0,
                                                         0x1.172b83c7d517bp0,
                                                         0x1.306fe0a31b715p0,
                                                         0x1.4bfdad5362a27p0,
                                                         0x1.6a09e667f3bcdp0,
                                                         0x1.8ace5422aa0dbp0,
                                                         0x1.ae89f995ad3adp0,
                                                         0x1.d5818dcfba487p0};
inline constexpr ir::Table kPreciseExp8F64Powers{"exp.powers", kPreciseExp8F64PowersEntries};
inline constexpr std::array kExp8F32CorrectionsEntries{0.0F,
                                                       -0x1.9c0c22p-27F,
                                                       0x1.125002p-25F,
                                                       -0x1.0a3552p-25F,
                                                       0x1.26055cp-26F,
                                                       0x1.67a1cap-28F,
                                                       -0x1.f9c306p-27F,
                                                       -0x1.a5217cp-28F};
inline constexpr ir::Table kExp8F32Corrections{"exp.corrections", kExp8F32CorrectionsEntries};
inline constexpr std::array kExp8F64CorrectionsEntries{0.0,
                                                       -0x1.01b15eaa59348p-55,
                                                       0x1.34d754db0abb6p-55,
                                                       0x1.690cebb7aafbp-56,
                                                       -0x1.3b3efbf5e2229p-54,
                                                       0x1.db72fc1f0eab4p-55,
                                                       0x1.c1a7792cb3387p-55,
                                                       0x1.4a385a63d07a7p-56};
inline constexpr ir::Table kExp8F64Corrections{"exp.corrections", kExp8F64CorrectionsEntries};

// Error: 2^-26
inline constexpr std::array kExpm1F32{0x1.fffffep-2, 0x1.5554aep-3, 0x1.555718p-5, 0x1.1228d4p-7,
                                      0x1.6b71c6p-10};

// Error: 2^-55.5
inline constexpr std::array kExpm1F64{0x1.0000000000005p-1,  0x1.555555555554p-3,   0x1.5555555552103p-5,
                                      0x1.111111111733cp-7,  0x1.6c16c17f336aep-10, 0x1.a01a017f531dfp-13,
                                      0x1.a019a68f787a3p-16, 0x1.71de6ff32f401p-19, 0x1.28a2a53b776dfp-22,
                                      0x1.ae937541ea55bp-26};
inline constexpr ByType<Coefficients> kExpm1{kExpm1F32, kExpm1F64};

}  // namespace shapejit::math
