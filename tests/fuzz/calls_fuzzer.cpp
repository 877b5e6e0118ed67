// Fuzzes the C interface: sound calls against the interpreter, then unsound descriptions of their tensors.
#include <algorithm>
#include <array>
#include <cstring>

#include "fuzz/oracle.hpp"
#include "runtime/safety/footprint.hpp"

namespace shapejit::fuzz {
namespace {

std::int64_t extreme_number(Choices& choices) {
  const auto magnitude =
      (std::uint64_t{1} << choices.pick({0, 8, 15, 16, 24, 29, 30, 31, 32, 33, 40, 58, 62, 63}));
  const std::uint64_t near = magnitude + choices.between(-1, 1);
  return static_cast<std::int64_t>(choices.one_in(6) ? -near : near);
}

// Planning reads no data, so it can be given any description. It makes a kernel or says why not.
void specialize_on_damaged_tensors(const Oracle& oracle, Choices& choices) {
  struct Room {
    std::array<std::int64_t, SJ_MAX_RANK> shape{};
    std::array<std::int64_t, SJ_MAX_RANK> strides{};
  };
  std::vector<Form> forms = oracle.trial().inputs;
  const std::size_t inputs = forms.size();
  forms.insert(forms.end(), oracle.results().begin(), oracle.results().end());
  // Replacing an extent wherever it stands often leaves a sound call, of a size that no test could allocate.
  if (const Dims shape = choices.pick(forms).shape; !shape.empty() && choices.one_in(2)) {
    const std::int64_t old = choices.pick(shape);
    const std::int64_t huge = extreme_number(choices);
    for (Form& form : forms) std::ranges::replace(form.shape, old, huge);
  }

  std::vector<Room> rooms(forms.size());
  std::vector<sj_tensor> tensors;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    std::ranges::copy(forms[i].shape, rooms[i].shape.begin());
    std::ranges::copy(runtime::row_major_strides(forms[i].shape), rooms[i].strides.begin());
    sj_tensor& tensor = tensors.emplace_back(forms[i].describe());
    tensor.shape = rooms[i].shape.data();
    tensor.strides = rooms[i].strides.data();
    const std::size_t dim = choices.below(std::max(tensor.ndim, 1));
    const std::size_t damage = choices.below(40);
    if (damage == 0) tensor.shape = nullptr;
    if (damage == 1) tensor.ndim = static_cast<std::int32_t>(choices.between(-2, SJ_MAX_RANK + 2));
    if (damage == 2) tensor.dtype.code = choices.below(8);
    if (damage == 3) tensor.dtype.bits = choices.below(256);
    if (damage == 4) tensor.dtype.lanes = choices.below(3);
    if (damage == 5) tensor.device.device_type = static_cast<std::int32_t>(choices.below(4));
    if (damage == 6) rooms[i].shape[dim] = extreme_number(choices);
    if (damage >= 7 && damage < 11) rooms[i].strides[dim] = extreme_number(choices);
    if (damage >= 11 && damage < 15) rooms[i].strides[dim] = choices.between(-2, 2);
    if (damage >= 15 && damage < 20) tensor.strides = nullptr;
  }

  const FunctionHandle function = parse(oracle.trial().text);
  sj_kernel* kernel = nullptr;
  const int status =
      sj_specialize(function.get(), tensors.data(), inputs, &tensors[inputs], forms.size() - inputs, &kernel);
  const KernelHandle owner(kernel, sj_kernel_release);
  const char* page = nullptr;
  if ((status == 0) != (kernel != nullptr) || (status != 0 && std::strlen(sj_last_error()) == 0) ||
      (status == 0 && choices.one_in(8) && sj_explain(kernel, &page) != 0))
    oracle.trial().fail(std::string("with damaged tensors: ") + sj_last_error());
}

}  // namespace
}  // namespace shapejit::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  namespace fuzz = shapejit::fuzz;
  fuzz::Choices choices({bytes, size}, size);
  const shapejit::runtime::Overrides overrides = fuzz::random_overrides(choices);
  const fuzz::Oracle oracle(fuzz::random_trial(choices), overrides.machine->target, size);
  shapejit::runtime::set_overrides(overrides);
  oracle.check(choices);
  fuzz::specialize_on_damaged_tensors(oracle, choices);
  return 0;
}
