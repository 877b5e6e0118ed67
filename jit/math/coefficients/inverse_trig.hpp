// Written by generate.sh from inverse_trig.sollya. Each error is that of the approximation in exact
// arithmetic.
#pragma once

#include "math/polynomial.hpp"

namespace shapejit::math {

// Error: 2^-27.5
inline constexpr std::array kAsinF32{0x1.5555ccp-3, 0x1.33010ep-4, 0x1.748f98p-5, 0x1.8b951ep-6,
                                     0x1.59dbe4p-5};

// Error: 2^-55.8
inline constexpr std::array kAsinF64{0x1.555555555538p-3,  0x1.333333336fd5bp-4,  0x1.6db6db41ce4bcp-5,
                                     0x1.f1c72c66896e1p-6, 0x1.6e89f0a0ac631p-6,  0x1.1c6c111de38c6p-6,
                                     0x1.c6fa84b582fdap-7, 0x1.8ed60a3d544a7p-7,  0x1.ab3a0914a37c3p-8,
                                     0x1.405213c19958ap-6, -0x1.0a5a380a094c8p-6, 0x1.05985a2a56ba2p-5};
inline constexpr ByType<Coefficients> kAsin{kAsinF32, kAsinF64};

// Error: 2^-25.7
inline constexpr std::array kAtanF32{-0x1.5554d6p-2, 0x1.9977fp-3,  -0x1.23031ep-3, 0x1.b4a728p-4,
                                     -0x1.34dff2p-4, 0x1.60eeccp-5, -0x1.0ae84cp-6, 0x1.7c5b12p-9};

// Error: 2^-54.9
inline constexpr std::array kAtanF64{
    -0x1.555555555543fp-2,  0x1.999999998357fp-3,  -0x1.2492491f82b1ep-3, 0x1.c71c70986d997p-4,
    -0x1.745d01dfeedcdp-4,  0x1.3b12afded1509p-4,  -0x1.1108885ecb559p-4, 0x1.e17749a960fb9p-5,
    -0x1.ad2fb9d1cf70cp-5,  0x1.7edb66d2233f4p-5,  -0x1.4f32588d626e9p-5, 0x1.16f60620c016p-5,
    -0x1.a6d39bd00dbc9p-6,  0x1.15d9a144df7ddp-6,  -0x1.2c7c7476b699dp-7, 0x1.f863b45e5867fp-9,
    -0x1.3066efc22a4d7p-10, 0x1.d25b20eda5cb2p-13, -0x1.52c16622abb34p-16};
inline constexpr ByType<Coefficients> kAtan{kAtanF32, kAtanF64};

// Error: 2^-56.8
inline constexpr std::array kAtanRationalF64Numerator{-0x1.5555555555555p-2, -0x1.7f0ef1ac1f1d5p-1,
                                                      -0x1.2d18ed4e43917p-1, -0x1.89e3d46d8ae5fp-3,
                                                      -0x1.88cdb0064d2a7p-6, -0x1.8efca712d17fap-11};
inline constexpr std::array kAtanRationalF64Denominator{0x1p0,
                                                        0x1.6c18020de4088p1,
                                                        0x1.856c124c321bp1,
                                                        0x1.8444ad4d1aa0cp0,
                                                        0x1.69fa12dbb9628p-2,
                                                        0x1.1269783bb3e5p-5,
                                                        0x1.ba4caa1a6a57fp-11};
inline constexpr Rational kAtanRationalF64{kAtanRationalF64Numerator, kAtanRationalF64Denominator};

}  // namespace shapejit::math
