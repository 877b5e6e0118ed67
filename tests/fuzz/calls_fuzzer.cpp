// Fuzzes the C interface: random calls, then unsound descriptions of their tensors.
#include <algorithm>
#include <array>
#include <cstring>

#include "calls/c_interface.hpp"
#include "calls/interpreted.hpp"
#include "calls/random_call.hpp"
#include "fuzz/verdict.hpp"

namespace shapejit::test {
namespace {

std::int64_t extreme_number(Random& random) {
  const auto magnitude =
      (std::uint64_t{1} << random.pick({0, 8, 15, 16, 24, 29, 30, 31, 32, 33, 40, 58, 62, 63}));
  const std::uint64_t near = magnitude + random.between(-1, 1);
  return static_cast<std::int64_t>(random.percent(15) ? -near : near);
}

// Planning reads no data, so it can be given any description. It makes a kernel or says why not.
void specialize_on_damaged_tensors(const Case& c, Random& random) {
  struct Room {
    std::array<std::int64_t, SJ_MAX_RANK> shape{};
    std::array<std::int64_t, SJ_MAX_RANK> strides{};
  };
  std::vector<Array> forms;
  for (const Case::Id id : c.inputs()) forms.push_back({c.array(id).dtype, c.array(id).shape});
  const std::size_t inputs = forms.size();
  for (const Case::Result& result : c.results()) forms.push_back({result.stored.dtype, result.stored.shape});
  // Replacing an extent wherever it stands often leaves a sound call, of a size that no test could allocate.
  if (const Shape shape = random.pick(forms).shape; !shape.empty() && random.percent(50)) {
    const std::int64_t old = random.pick(shape);
    const std::int64_t huge = extreme_number(random);
    for (Array& form : forms) std::ranges::replace(form.shape, old, huge);
  }

  std::vector<Room> rooms(forms.size());
  std::vector<sj_tensor> tensors;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    std::ranges::copy(forms[i].shape, rooms[i].shape.begin());
    std::ranges::copy(row_major_strides(forms[i].shape), rooms[i].strides.begin());
    sj_tensor& tensor = tensors.emplace_back(c_tensor(View(nullptr, forms[i].dtype, Dims(forms[i].shape))));
    tensor.shape = rooms[i].shape.data();
    tensor.strides = rooms[i].strides.data();
    const std::size_t dim = random.below(std::max(tensor.ndim, 1));
    const std::size_t damage = random.below(40);
    if (damage == 0) tensor.shape = nullptr;
    if (damage == 1) tensor.ndim = static_cast<std::int32_t>(random.between(-2, SJ_MAX_RANK + 2));
    if (damage == 2) tensor.dtype.code = random.below(8);
    if (damage == 3) tensor.dtype.bits = random.below(256);
    if (damage == 4) tensor.dtype.lanes = random.below(3);
    if (damage == 5) tensor.device.device_type = static_cast<std::int32_t>(random.below(4));
    if (damage == 6) rooms[i].shape[dim] = extreme_number(random);
    if (damage >= 7 && damage < 11) rooms[i].strides[dim] = extreme_number(random);
    if (damage >= 11 && damage < 15) rooms[i].strides[dim] = random.between(-2, 2);
    if (damage >= 15 && damage < 20) tensor.strides = nullptr;
  }

  const FunctionHandle function = parse_in_c(c.text());
  sj_kernel* kernel = nullptr;
  const int status =
      sj_specialize(function.get(), tensors.data(), inputs, &tensors[inputs], forms.size() - inputs, &kernel);
  const KernelHandle owner(kernel, sj_kernel_release);
  const char* page = nullptr;
  if ((status == 0) != (kernel != nullptr) || (status != 0 && std::strlen(sj_last_error()) == 0) ||
      (status == 0 && random.percent(12) && sj_explain(kernel, &page) != 0))
    abort_with(c, std::string("with damaged tensors: ") + sj_last_error());
}

}  // namespace
}  // namespace shapejit::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  namespace test = shapejit::test;
  test::Random random(size, {bytes, size});
  const shapejit::runtime::Overrides overrides = test::random_overrides(random);
  const test::Case c = test::interpreted(test::random_call(random), overrides.machine->target, random);
  shapejit::runtime::set_overrides(overrides);
  test::check_or_abort(c, random);
  test::specialize_on_damaged_tensors(c, random);
  return 0;
}
