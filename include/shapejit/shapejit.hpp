#pragma once

// The whole C++ interface.

#include <shapejit/dims.hpp>
#include <shapejit/dtype.hpp>
#include <shapejit/error.hpp>
#include <shapejit/expr.hpp>
#include <shapejit/function.hpp>
#include <shapejit/fuse.hpp>
#include <shapejit/kernel.hpp>
#include <shapejit/kernel_range.hpp>
#include <shapejit/literals.hpp>
#include <shapejit/model.hpp>
#include <shapejit/operand.hpp>
#include <shapejit/operators.hpp>
#include <shapejit/options.hpp>
#include <shapejit/packed.hpp>
#include <shapejit/printing.hpp>
#include <shapejit/quantized.hpp>
#include <shapejit/scalar.hpp>
#include <shapejit/statistics.hpp>
#include <shapejit/tensor.hpp>
#include <shapejit/threads.hpp>
#include <shapejit/view.hpp>
