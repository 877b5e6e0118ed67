#include <fmt/format.h>
#include <shapejit/options.hpp>

#include <algorithm>
#include <cmath>
#include <string>

#include "cli/problem.hpp"

namespace shapejit::cli {
namespace {

// Math functions differ by a few ULP between instruction sets, and a function may chain several. In f16 and
// bf16 that moves the one rounding by a step at most.
double relative_tolerance(DType dtype) {
  if (!is_floating(dtype)) return 0;
  const double ulp = std::ldexp(1.0, 1 - detail::row_of(dtype).digits);
  return size_of(dtype) == 2 ? ulp : 64 * ulp;
}

// A result that cancels keeps the absolute error of its terms. This estimates their size.
double typical_magnitude(const View& view) {
  const std::int64_t count = span_of(view);
  double mean = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const double x = element_at(view, i);
    if (std::isfinite(x)) mean += std::fabs(x) / static_cast<double>(count);
  }
  return mean;
}

Kernel interpreted_kernel(const Problem& problem) {
  const std::string max_isa = get_option("max_isa");
  set_option("max_isa", "none");
  const Kernel kernel = problem.specialize();
  set_option("max_isa", max_isa);
  return kernel;
}

DType coarsest_dtype(const Problem& problem, DType output) {
  if (!is_floating(output)) return output;
  for (const Input& input : problem.inputs) {
    const View* view = input.view();
    if (view != nullptr && relative_tolerance(view->dtype()) > relative_tolerance(output))
      output = view->dtype();
  }
  return output;
}

}  // namespace

void require_agreement(const View& generated, const View& interpreted, DType coarsest) {
  const double tolerance = relative_tolerance(coarsest);
  const double typical = typical_magnitude(interpreted);
  const std::int64_t count = span_of(generated);
  for (std::int64_t i = 0; i < count; ++i) {
    const double x = element_at(generated, i);
    const double y = element_at(interpreted, i);
    if (x == y || (std::isnan(x) && std::isnan(y))) continue;
    if (std::isfinite(y) && std::fabs(x - y) <= tolerance * std::max(std::fabs(y), typical)) continue;
    throw Error(fmt::format(
        "at offset {} of an output, the kernel gives {:.17g}, but the interpreter {:.17g}", i, x, y));
  }
}

void check_against_interpreter(const Problem& problem, const Kernel& kernel) {
  const Operands generated(problem, kCheckedValues);
  const Operands interpreted(problem, kCheckedValues);
  generated.run(kernel);
  interpreted.run(interpreted_kernel(problem));
  for (std::size_t i = 0; i < problem.outputs.size(); ++i) {
    require_agreement(generated.output(i), interpreted.output(i),
                      coarsest_dtype(problem, problem.outputs[i].view().dtype()));
  }
}

}  // namespace shapejit::cli
