#!/bin/sh
# Writes NAME.hpp from NAME.sollya, for each NAME given or else for all. Needs Sollya 8 and clang-format.
set -eu
cd "$(dirname "$0")"
[ $# -gt 0 ] || set -- erf exp hyperbolic inverse_trig log logistic normal trig

for name; do
  body=$(cat common.sollya "$name.sollya" | sollya --warnonstderr)
  clang-format-19 --assume-filename="$name.hpp" >"$name.hpp" <<HEADER
// Written by generate.sh from $name.sollya. Each error is that of the approximation in exact arithmetic.
#pragma once

#include "math/polynomial.hpp"

namespace shapejit::math {
$body

}  // namespace shapejit::math
HEADER
done
