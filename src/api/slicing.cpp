// Slices and reshapes of Views and Tensors, by the rules of the operator table.
#include <shapejit/operators.hpp>

#include <utility>

#include "api/operator_call.hpp"
#include "api/view_access.hpp"
#include "ops/operator.hpp"
#include "ops/view.hpp"
#include "runtime/safety/footprint.hpp"

namespace shapejit {
namespace {

// There is none if it takes a copy. `arguments` has one for each parameter after `self`.
std::optional<View> try_view(const View& self, std::string_view name,
                             std::initializer_list<detail::Argument> arguments) {
  const ops::Layout layout{self.dtype(), self.shape(), self.strides()};
  if (const char* const fault = runtime::find_fault(layout))
    throw Error(fmt::format("{}: self {}", name, fault));
  std::vector<ops::Argument> all{ops::Ref()};
  for (const detail::Argument& argument : arguments) all.push_back(literal_of(argument));
  const ops::Operator& op = ops::overloads_of(name).front();
  ops::Layout result;
  const ops::Viewing viewing = ops::infer_view(*op.view(), {op.schema, all, {&layout, 1}}, result);
  if (viewing.copies) return std::nullopt;
  return ViewAccess::part_of(self, viewing.offset, result.shape, result.strides);
}

View view_or_refuse(const View& self, std::string_view name,
                    std::initializer_list<detail::Argument> arguments) {
  if (const std::optional<View> view = try_view(self, name, arguments)) return *view;
  throw Error(
      fmt::format("{}: self has the shape {} and the strides {}, which allow no view of the new shape; "
                  "reshape a Tensor, or inside fuse()",
                  name, self.shape(), self.strides()));
}

}  // namespace

View View::squeeze(Integer dim) const { return view_or_refuse(*this, "squeeze", {dim}); }
View View::select(Integer dim, Integer index) const { return view_or_refuse(*this, "select", {dim, index}); }
View View::reshape(const Dims& shape) const { return view_or_refuse(*this, "reshape", {shape}); }

View View::slice(Integer dim, std::optional<Integer> start, std::optional<Integer> end, Integer step) const {
  return view_or_refuse(*this, "slice", {dim, start, end, step});
}

Tensor Tensor::reshape(const Dims& shape) const {
  if (std::optional<View> view = try_view(*this, "reshape", {shape})) return Tensor(std::move(*view));
  const Tensor copy(dtype(), this->shape());
  clone_out(copy, *this);
  return copy.reshape(shape);
}

}  // namespace shapejit
