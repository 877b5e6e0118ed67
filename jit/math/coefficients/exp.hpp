// Written by generate.sh from exp.sollya. Each error is that of the approximation in exact arithmetic.
#pragma once

#include "math/polynomial.hpp"

namespace shapejit::math {

inline constexpr ByType<double> kLn2High{0x1.62e43p-1, 0x1.62e42fefa39efp-1};
inline constexpr ByType<double> kLn2Low{-0x1.05c61p-29, 0x1.abc9e3b39803fp-56};

// Error: 2^-25.1
inline constexpr std::array kExp8F32{0x1.000002p0, 0x1.00088ep-1, 0x1.553142p-3};
inline constexpr std::array kExp8F32PowersEntries{0x1p0F,        0x1.172b84p0F, 0x1.306fep0F,  0x1.4bfdaep0F,
                                                  0x1.6a09e6p0F, 0x1.8ace54p0F, 0x1.ae89fap0F, 0x1.d5818ep0F};
inline constexpr ir::Table kExp8F32Powers{"exp.powers", kExp8F32PowersEntries};

// Error: 2^-56.9
inline constexpr std::array kExp16F64{0x1.000000000000ap0, 0x1.fffffffffffd1p-2, 0x1.5555555405e14p-3,
                                      0x1.5555555760efp-5, 0x1.11126edaa4085p-7, 0x1.6c161e53d8954p-10};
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
                                     0x1.a01a01509796fp-13,
                                     0x1.a01995dfbc697p-16,
                                     0x1.71ded0a9d68d3p-19,
                                     0x1.28b0d8ceebfe6p-22,
                                     0x1.ae0499e35d42bp-26};

// Error: 2^-26
inline constexpr std::array kExpm1F32{0x1.fffffep-2, 0x1.5554aep-3, 0x1.555718p-5, 0x1.1228d4p-7,
                                      0x1.6b71c6p-10};

// Error: 2^-55.5
inline constexpr std::array kExpm1F64{0x1.0000000000005p-1,  0x1.555555555554p-3,   0x1.5555555552103p-5,
                                      0x1.111111111733cp-7,  0x1.6c16c17f336aep-10, 0x1.a01a017f531dfp-13,
                                      0x1.a019a68f7879fp-16, 0x1.71de6ff32f47p-19,  0x1.28a2a53b77fedp-22,
                                      0x1.ae937541cd349p-26};
inline constexpr ByType<Coefficients> kExpm1{kExpm1F32, kExpm1F64};

}  // namespace shapejit::math
