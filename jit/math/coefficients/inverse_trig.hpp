// Written by generate.sh from inverse_trig.sollya. Each error is that of the approximation in exact
// arithmetic.
#pragma once

#include "math/polynomial.hpp"

namespace shapejit::math {

// Error: 2^-27.5
inline constexpr std::array kAsinF32{0x1.5555ccp-3, 0x1.33010ep-4, 0x1.748f98p-5, 0x1.8b951ep-6,
                                     0x1.59dbe4p-5};

// Error: 2^-55.8
inline constexpr std::array kAsinF64{0x1.555555555538p-3,  0x1.333333336fd5bp-4,  0x1.6db6db41ce4bdp-5,
                                     0x1.f1c72c668963cp-6, 0x1.6e89f0a0adb7dp-6,  0x1.1c6c111dcbaf6p-6,
                                     0x1.c6fa84b78b76ep-7, 0x1.8ed60a2f30f1dp-7,  0x1.ab3a0992f6f71p-8,
                                     0x1.40521369b5898p-6, -0x1.0a5a377f33208p-6, 0x1.059859fac1eb6p-5};
inline constexpr ByType<Coefficients> kAsin{kAsinF32, kAsinF64};

// Error: 2^-25.7
inline constexpr std::array kAtanF32{-0x1.5554d6p-2, 0x1.9977fp-3,  -0x1.23031ep-3, 0x1.b4a728p-4,
                                     -0x1.34dff2p-4, 0x1.60eeccp-5, -0x1.0ae84cp-6, 0x1.7c5b12p-9};

// Error: 2^-54.8
inline constexpr std::array kAtanF64{
    -0x1.555555555543fp-2,  0x1.999999998357fp-3,  -0x1.2492491f82b1ep-3, 0x1.c71c70986d997p-4,
    -0x1.745d01dfeedccp-4,  0x1.3b12afded14e8p-4,  -0x1.1108885ecb37ep-4, 0x1.e17749a95f0a2p-5,
    -0x1.ad2fb9d1c4c93p-5,  0x1.7edb66d1fa90fp-5,  -0x1.4f32588cf2571p-5, 0x1.16f6061fdcb4cp-5,
    -0x1.a6d39bcd60d4dp-6,  0x1.15d9a141e3017p-6,  -0x1.2c7c7471d63e8p-7, 0x1.f863b45305effp-9,
    -0x1.3066efb950687p-10, 0x1.d25b20dcef7b2p-13, -0x1.52c1661446134p-16};
inline constexpr ByType<Coefficients> kAtan{kAtanF32, kAtanF64};

}  // namespace shapejit::math
