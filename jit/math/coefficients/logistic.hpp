// Written by generate.sh from logistic.sollya. Each error is that of the approximation in exact arithmetic.
#pragma once

#include "math/polynomial.hpp"

namespace shapejit::math {

inline constexpr ByType<double> kGeluCubicHigh{0x1.2444f2p-4, 0x1.2444f2a4d8b4bp-4};
inline constexpr ByType<double> kGeluCubicLow{0x1.49b16ap-29, -0x1.6c843a29d1c7p-61};
inline constexpr ByType<double> kGeluLinearHigh{0x1.98844p0, 0x1.9884533d4368p0};
inline constexpr ByType<double> kGeluLinearLow{0x1.33d436p-20, -0x1.7b9781a61d7fap-47};
inline constexpr ByType<double> kLogisticFloor{-0x1.62e16ap6, -0x1.62e3d73697a31p9};
inline constexpr ByType<double> kGeluTanhFloor{-0x1.41f27cp3, -0x1.528e62ad84954p4};

}  // namespace shapejit::math
