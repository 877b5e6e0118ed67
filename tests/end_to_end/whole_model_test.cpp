// What a function of many layers costs: its kernels and its scratch grow with neither its depth nor its
// calls.
#include <gtest/gtest.h>
#include <shapejit/shapejit.hpp>

#include <string>
#include <vector>

#include "api/dispatch.hpp"
#include "api/internal.hpp"
#include "api/view_operands.hpp"

#include "end_to_end/decoder.hpp"
#include "end_to_end/setting.hpp"

namespace shapejit::test {
namespace {

// A transformer of width 64, with four heads. Each layer has weights of its own.
class Encoder {
 public:
  explicit Encoder(int layers) : layers_(layers) {}

  std::string text() const {
    std::string inputs = "x0: f32[batch, length, 64], mask: bool[batch, 1, 1, length]";
    std::string body;
    for (int i = 0; i < layers_; ++i) {
      inputs += fmt::format(", in{0}, out{0}, up{0}, down{0}", i);
      body += fmt::format(
          "h{0} = permute(reshape(linear(x{0}, in{0}), [batch, length, 3, 4, 16]), [2, 0, 3, 1, 4]); "
          "a{0} = permute(scaled_dot_product_attention(h{0}[0], h{0}[1], h{0}[2], mask), [0, 2, 1, 3]); "
          "y{0} = layer_norm(x{0} + linear(reshape(a{0}, [batch, length, 64]), out{0}), [64]); "
          "x{1} = layer_norm(y{0} + linear(gelu(linear(y{0}, up{0})), down{0}), [64]); ",
          i, i + 1);
    }
    return fmt::format("({}) -> {}x{}", inputs, body, layers_);
  }

  std::vector<View> operands(std::int64_t batch, std::int64_t length) const {
    std::vector<View> views{View(nullptr, DType::kF32, {batch, length, 64}),
                            View(nullptr, DType::kBool, {batch, 1, 1, length})};
    for (int i = 0; i < layers_; ++i) {
      for (const Dims& shape : {Dims{192, 64}, Dims{64, 64}, Dims{256, 64}, Dims{64, 256}})
        views.emplace_back(nullptr, DType::kF32, shape);
    }
    return views;
  }

  Kernel specialize(std::int64_t batch, std::int64_t length) const {
    const std::vector<View> views = operands(batch, length);
    return Function::parse(text()).specialize(std::vector<Input>(views.begin(), views.end()));
  }

 private:
  int layers_;
};

TEST(WholeModel, FurtherLayersNeedNoFurtherKernels) {
  for (const std::int64_t length : {1, 7, 200}) {
    clear_cache();
    const Kernel shallow = Encoder(3).specialize(2, length);
    const std::int64_t before = kernels_so_far();
    Encoder(30).specialize(2, length);
    EXPECT_EQ(kernels_so_far(), before) << "length " << length;
  }
}

TEST(WholeModel, LayersShareOneArena) {
  constexpr std::size_t kBytesOfALayer = 256;  // for the addresses of its buffers
  EXPECT_LE(Encoder(30).specialize(4, 100).workspace_bytes(),
            Encoder(3).specialize(4, 100).workspace_bytes() + 30 * kBytesOfALayer);
}

TEST(WholeModel, NewBatchesAndLengthsStopNeedingKernels) {
  const Encoder encoder(2);
  const auto definition = runtime::Definition::parse(encoder.text());
  const auto kernels_for = [&](std::int64_t first_batch, std::int64_t last_batch) {
    const std::int64_t before = kernels_so_far();
    for (std::int64_t batch = first_batch; batch <= last_batch; ++batch) {
      for (std::int64_t length = 1; length <= 128; ++length) {
        const std::vector<View> views = encoder.operands(batch, length);
        const std::vector<Input> inputs(views.begin(), views.end());
        api::find_entry(runtime::CallTable::current(), *definition, std::span(inputs),
                        std::span<const Output>());
      }
    }
    return kernels_so_far() - before;
  };
  for (Setting setting : instruction_sets()) {
    if (setting.isa() == x86::Isa::kNone) continue;
    setting.overrides.interpret = true;  // which spares the time to generate code
    const ScopedSetting scope(setting);
    clear_cache();
    // A plan has over a dozen kernels, and these are 640 plans and then 256.
    EXPECT_LE(kernels_for(1, 5), 700) << setting.name;
    EXPECT_LE(kernels_for(6, 7), 100) << setting.name;
  }
}

}  // namespace
}  // namespace shapejit::test
