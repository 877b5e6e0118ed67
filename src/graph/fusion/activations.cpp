#include "graph/fusion/activations.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "graph/fusion/lowering.hpp"
#include "ir/builder.hpp"

namespace shapejit::graph {
namespace {

// Its outputs are a code, the scale and the sum of a Record, and then the terms of two folds.
ir::Program quantizing_program(const ir::Program& source, const ir::Unpacking& weight) {
  using ir::Type;
  constexpr double kLargest = ir::Unpacking::kLargestActivation;
  constexpr double kTiny = 0x1p-100;  // from here down, kLargest over it could overflow
  ir::Builder b(source.features);
  const ir::Value x = b.inline_with_inputs(source).front();
  const ir::Value magnitude = b.bitcast(b.abs(x), Type::kI32);  // as integers, NaN is the largest
  const ir::Value peak = b.bitcast(b.input(DType::kI32), Type::kF32);
  const ir::Value boost = b.select(peak < kTiny, b.constant(Type::kF32, 0x1p64), 1.0);
  const ir::Value code = b.convert(b.round(x * boost * (kLargest / b.max(peak * boost, kTiny))), Type::kI32);
  const ir::Value sum = b.input(DType::kI32);
  // No code can stand for an infinity, so the scale makes the row's results NaN.
  const ir::Value scale = peak / kLargest + (peak - peak);  // NOLINT(misc-redundant-expression)
  b.output(code, DType::kI8);
  b.output(scale, DType::kF32);
  if (weight.form == ir::Unpacking::Form::kCodes) {
    b.output(sum * -weight.zero_code, DType::kI32);
  } else {
    b.output(b.convert(sum, Type::kF32) * scale, DType::kF32);
  }
  b.output(magnitude, DType::kI32);
  b.output(code, DType::kI32);
  return b.finish();
}

// Takes a factor's prologue out of its product, with the reads that it has. Without one, it copies the
// factor.
Stage take_source(Stage& product, int side, ir::Features features) {
  Stage source{.label = "quantize", .reads = {product.reads[side]}};
  std::optional<Prologue> prologue = std::exchange(std::get<Product>(product.body).prologues[side], {});
  source.program =
      prologue ? std::move(prologue->program) : ir::copy_program(DType::kF32, DType::kF32, features);
  if (!prologue) return source;
  source.label = join_labels(prologue->label, source.label);
  source.reads.insert(source.reads.end(), product.reads.begin() + prologue->first_read, product.reads.end());
  product.reads.resize(prologue->first_read);
  return source;
}

// Gives the stage the product's axes along which the factor moves, with K cut into groups.
void walk_groups(Stage& stage, const Stage& product, const Access& records, int group) {
  for (std::size_t axis = product.extents.size() - 1; axis-- > 0;) {
    if (records.strides[axis] != 0) {
      stage.extents.insert(stage.extents.begin(), product.extents[axis]);
      continue;
    }
    stage.for_each_access([&](Access& access) {
      access.strides.erase(access.strides.begin() + static_cast<std::ptrdiff_t>(axis));
    });
  }
  stage.extents.insert(stage.extents.end(), {product.extents.back() / group, group});
  for (Access& read : stage.reads) read.strides.insert(read.strides.end() - 1, read.strides.back() * group);
  stage.body = Reduction{ops::AxisSet().set(stage.extents.size() - 1), {ir::Op::kMax, ir::Op::kAdd}};
}

void add_writes(Stage& stage, const Access& records, ir::Unpacking::Record record) {
  std::vector<std::int64_t> bytes(records.strides.begin(), records.strides.end() - 1);
  std::erase(bytes, 0);
  bytes.push_back(record.bytes());
  for (const int offset : {0, record.scale_offset(), record.sum_offset()}) {
    const DType dtype = stage.program.outputs[stage.writes.size()].dtype;
    Access& write = stage.writes.emplace_back(Access{records.buffer, dtype, bytes, offset / size_of(dtype)});
    for (std::int64_t& stride : write.strides) stride /= size_of(dtype);
    write.strides.push_back(offset == 0 ? 1 : 0);
  }
}

// The same stage for the values that whole groups leave.
Stage last_short_group(Stage stage, std::int64_t length) {
  const std::int64_t groups = std::exchange(stage.extents.end()[-2], 1);
  stage.extents.back() = length;
  stage.for_each_access([&](Access& access) { access.offset += groups * access.strides.end()[-2]; });
  return stage;
}

bool do_the_same(const Stage& a, const Stage& b) {
  const auto read_alike = [](const Access& x, const Access& y) {
    return x.buffer == y.buffer && x.offset == y.offset && x.strides == y.strides;
  };
  return a.extents == b.extents && std::ranges::equal(a.reads, b.reads, read_alike) && a.program == b.program;
}

class ActivationQuantizer {
 public:
  ActivationQuantizer(Schedule& schedule, int first_temporary, ir::Features features)
      : schedule_(schedule), first_temporary_(first_temporary), features_(features) {}

  void run() {
    for (Stage& stage : std::exchange(schedule_.stages, {})) {
      if (const std::optional<int> side = stage.quantized_activations()) quantize(stage, *side);
      for (const Access& write : stage.writes) forget_what_read(write.buffer);
      schedule_.stages.push_back(std::move(stage));
    }
  }

 private:
  // An update gives a buffer new values, which must be quantized again.
  void forget_what_read(int buffer) {
    std::erase_if(done_, [&](const auto& each) {
      return std::ranges::count(each.first.reads, buffer, &Access::buffer) > 0;
    });
  }

  void quantize(Stage& product, int side) {
    const ir::Unpacking weight = product.reads[1 - side].format.for_products(features_);
    const std::int64_t k = product.extents.back();
    Stage stage = take_source(product, side, features_);
    stage.program = quantizing_program(stage.program, weight);
    stage.boundary = "a matmul reads its result from memory, in 8 bits";

    Access& records = product.reads[side];
    records = {first_temporary_ + static_cast<int>(schedule_.temporaries.size()), DType::kI8,
               records.strides};
    std::int64_t bytes = (k + weight.group - 1) / weight.group * weight.record().bytes();
    for (std::size_t axis = product.extents.size() - 1; axis-- > 0;) {
      const bool moves = records.strides[axis] != 0 && product.extents[axis] > 1;
      records.strides[axis] = moves ? std::exchange(bytes, bytes * product.extents[axis]) : 0;
    }
    records.strides.back() = 1;
    walk_groups(stage, product, records, weight.group);
    add_writes(stage, records, weight.record());

    const auto earlier = std::ranges::find_if(
        done_, [&](const auto& each) { return each.second == k && do_the_same(each.first, stage); });
    if (earlier != done_.end()) {
      records.buffer = earlier->first.writes[0].buffer;
      return;
    }
    schedule_.temporaries.push_back({DType::kI8, {bytes}, {1}});
    if (k >= weight.group) schedule_.stages.push_back(stage);
    if (k % weight.group != 0) schedule_.stages.push_back(last_short_group(stage, k % weight.group));
    done_.emplace_back(std::move(stage), k);
  }

  Schedule& schedule_;
  int first_temporary_;
  ir::Features features_;
  std::vector<std::pair<Stage, std::int64_t>> done_;  // each with its K
};

}  // namespace

void quantize_activations(Schedule& schedule, int first_temporary, ir::Features features) {
  if (std::ranges::any_of(schedule.stages,
                          [](const Stage& each) { return each.quantized_activations().has_value(); }))
    ActivationQuantizer(schedule, first_temporary, features).run();
}

}  // namespace shapejit::graph
