#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "formats/format.hpp"
#include "ir/program.hpp"
#include "ir/window.hpp"
#include "ops/call.hpp"
#include "ops/shapes.hpp"

namespace shapejit::graph {

// How a stage walks one buffer. Buffers are numbered as a call's inputs, its outputs, then the temporaries.
struct Access {
  // In place of a buffer, for a pointwise read: an array of i32 or i64 in which each element is its own
  // index. It takes no memory, and reaches as far as it is read, in both directions.
  static constexpr int kPositions = -1;

  int buffer = 0;
  DType dtype = DType::kF32;
  std::vector<std::int64_t> strides;  // in elements, one for each axis of the stage; 0 where it broadcasts
  std::int64_t offset = 0;            // in elements, of the stage's first point
  // Only a product reads a packed format, and in at most one factor. Its strides then hold from one panel to
  // the next along `panel_axis`, and from one block to the next along the last summed axis. A quantized
  // factor and the records beside it count bytes, and the format says how they move along that axis.
  formats::Format format;
  int panel_axis = -1;
  // Only of the first read of a product or a pooling. Its offset and strides then reach into the padding.
  std::vector<ir::Window> windows;
  // Of a read: each element is needed only for the results at its own point, or in its own row. A write that
  // walks the same memory in the same way may then replace it.
  bool is_pointwise = false;
  // If not 0, the program computes how many elements further on each one is, by a gather or for a Scatter's
  // write. Those displacements span at most so many.
  std::int64_t reach = 0;
  // In a BlockRun: the elements from its place in one block to that in the next.
  std::int64_t block_step = 0;

  bool is_displaced() const { return reach != 0; }
  bool is_positions() const { return buffer == kPositions; }
};

struct Pointwise {
  bool operator==(const Pointwise&) const = default;
};

// Its one write is displaced by the program's second output. Where points meet in an element, they replace it
// or are added to it in row-major order.
struct Scatter {
  bool adds = false;

  bool operator==(const Scatter&) const = default;
};

// Folds along some axes. After the stage's writes, the program has a term for each fold; after its reads, it
// takes the fold of that term over the row, which it need not use. It computes the term before it reads that
// input. Its scans run along the one axis of a row, from index 0 up.
struct Reduction {
  ops::AxisSet axes;  // along which a row runs; a write moves along all of them or none
  std::vector<ir::Op> folds;

  bool operator==(const Reduction&) const = default;
};

// Pointwise work that gives a factor, and runs while that is packed. The program's input 0 is the read in the
// factor's place, which moves along every axis that the factor does. Its other inputs are the reads from
// `first_read` on, which come after the epilogue's. Its one output has the factor's dtype, which is a float.
struct Prologue {
  ir::Program program;
  int first_read = 0;
  std::string label;

  bool operator==(const Prologue&) const = default;
};

// The sum, over the stage's last axes, of its first read times its second. They have one dtype, or are both
// bytes, and the sum has their compute type. The program's input 0 is the sum, and the next reads follow.
struct Product {
  // No aggregate, since GCC 12 crashes on evaluating that at compile time.
  explicit Product(int summed_axes = 1) : summed_axes(summed_axes) {}

  int summed_axes;  // any number
  // Of each factor. If there is one, the stage's Sum shows the product as it would be with stored factors.
  std::array<std::optional<Prologue>, 2> prologues;

  bool operator==(const Product&) const = default;
};

// The sum or the maximum of its first read over the stage's last axes, which are the taps of its windows. The
// program's input 0 is that, and the next reads follow.
struct Pooling {
  int summed_axes = 1;
  ir::Op fold = ir::Op::kAdd;

  bool operator==(const Pooling&) const = default;
};

// The sum over keys of softmax(score) * value, where a score is a program of the sum over the depth of
// query * key. The stage's last two axes are the keys and the depth. The program's input 0 is the result,
// and the reads after the attention's own follow.
struct Attention {
  enum Role : std::uint8_t { kQuery, kKey, kValue, kScoreInputs };  // among the reads

  ir::Program score;     // its input 0 is the sum, and the reads from kScoreInputs on follow
  int causal_axis = -1;  // index i along it sees keys 0 to i
  bool masked_rows_are_zero = false;
  // Along this axis, the keys and the values advance once in so many steps. One number divides the other.
  int head_axis = -1;
  std::int64_t heads_per_key = 1;
  std::int64_t heads_per_value = 1;

  int reads() const { return kScoreInputs + static_cast<int>(score.inputs.size()) - 1; }
  bool operator==(const Attention&) const = default;
};

struct Sum;

// One pass over one index space. It touches no memory but its reads and writes, and uses every read.
struct Stage {
  std::string label;                  // the operators in it, for people: "mul", "matmul+add+gelu"
  std::vector<std::int64_t> extents;  // before any collapsing; only attention's depth may be 0
  std::vector<Access> reads;
  std::vector<Access> writes;
  ir::Program program;
  std::variant<Pointwise, Scatter, Reduction, Product, Pooling, Attention> body;
  std::vector<Sum> sums;      // a product that has the stage to itself needs none
  std::string_view boundary;  // why it is a stage of its own, for people
  bool is_block = false;      // so it runs many times in a call
  bool is_update = false;     // it writes over what earlier stages wrote, so none may be moved past it

  // Whether it has nothing to do if its read and its write start at one address.
  bool only_copies() const {
    if (!std::holds_alternative<Pointwise>(body) || reads.size() != 1 || writes.size() != 1) return false;
    const Access& read = reads[0];
    return !read.is_positions() && read.dtype == writes[0].dtype && read.strides == writes[0].strides &&
           program.instructions.size() == 1 && program.instructions[0].op == ir::Op::kInput;
  }

  bool has_prologue() const {
    const auto* product = std::get_if<Product>(&body);
    return product != nullptr && (product->prologues[0] || product->prologues[1]);
  }

  // The factor of a product that is to be quantized to 8 bits, if one is.
  std::optional<int> quantized_activations() const {
    if (!std::holds_alternative<Product>(body)) return std::nullopt;
    for (const int side : {0, 1}) {
      if (reads[side].format.quantizes_activations) return 1 - side;
    }
    return std::nullopt;
  }

  // Without the axes that a product, a pooling or attention sums over.
  std::span<const std::int64_t> result_extents() const {
    std::size_t summed = std::holds_alternative<Attention>(body) ? 2 : 0;
    if (const auto* product = std::get_if<Product>(&body)) summed = product->summed_axes;
    if (const auto* pooling = std::get_if<Pooling>(&body)) summed = pooling->summed_axes;
    return std::span(extents).first(extents.size() - summed);
  }

  void for_each_access(const auto& visit) const {
    for (const Access& read : reads) visit(read);
    for (const Access& write : writes) visit(write);
  }
  // Leaves out the positions.
  void for_each_access_to_memory(const auto& visit) const {
    for_each_access([&](const Access& access) {
      if (!access.is_positions()) visit(access);
    });
  }
  void for_each_access(const auto& visit) {
    for (Access& read : reads) visit(read);
    for (Access& write : writes) visit(write);
  }
};

// An operator that sums floats. Planners take the order of its terms from the operator alone, so that nothing
// else in its stage can alter a bit of its result.
struct Sum {
  int node = 0;
  // The stage that it would have by itself, without a program. For a product, its axes are the result's
  // dimensions. For a reduction they are the operand's, and the accesses hold only strides: `reads` for what
  // must be loaded, and `writes` for what may go through a temporary, with the operand first.
  Stage alone;
  // Only of a reduction.
  ops::IndexMap axes;          // from its operand's dimensions to the real stage's axes
  bool may_merge = false;      // false if some layouts are missing, so that its dimensions must stay apart
  std::optional<ir::Op> scan;  // if it is one, of any dtype
};

// Gives a product that has its stage to itself a Sum, so that its order outlasts a change to the stage.
inline void keep_order_of_product(Stage& stage) {
  if (!std::holds_alternative<Product>(stage.body) || !stage.sums.empty() ||
      !is_floating(stage.reads[0].dtype))
    return;
  Sum sum{
      .alone = {.extents = stage.extents, .reads = stage.reads, .writes = stage.writes, .body = stage.body}};
  stage.sums.push_back(std::move(sum));
}

// What operators ask of run-time scalars, to be checked at each call. A Ref in a check counts through the
// graph's inputs, and then through the outputs of `computed`.
struct NumberChecks {
  std::vector<ops::NumberCheck> checks;
  std::vector<int> nodes;   // the one that asks for each check
  ir::Program computed;     // the checked scalars that are no inputs
  std::vector<int> inputs;  // the graph's input behind each of that program's
};

// Indices that a call refuses unless they are from `lowest` up to `end`. Those among its inputs are checked
// before any stage. Of computed ones, the greatest and the least go to two of the first temporaries, as i64,
// and are checked last.
struct IndexCheck {
  ops::Layout indices;
  int buffer = 0;           // the input, or the first of those temporaries
  std::int64_t offset = 0;  // in elements
  std::int64_t lowest = 0;
  std::int64_t end = 0;
  bool is_computed = false;
  // For people.
  std::string argument;  // such as "gather: index"
  std::string range;     // what they index, and so what they must be
};

// The estimates, in nanoseconds, behind the choice to store a value or to compute it wherever it is needed.
struct Choice {
  std::string_view operator_name;
  std::int64_t elements = 0;
  double repeats = 0;  // how often each element is needed, on average
  double repeating = 0;
  double storing = 0;
  bool is_stored = false;
};

// Consecutive stages that all run on one block of a shared axis, and then on the next. Their extents are
// those of one block. If a shorter block is left at the end, as many stages again follow for that.
struct BlockRun {
  std::size_t first = 0;  // among the stages
  std::size_t stages = 0;
  std::int64_t extent = 0;
  std::int64_t block = 0;
  std::vector<int> locals;  // the temporaries that hold only a block, of which each thread has its own
  // The estimates behind it, in nanoseconds.
  double whole = 0;
  double in_blocks = 0;

  bool has_rest() const { return extent % block != 0; }
  std::size_t end() const { return first + stages * (has_rest() ? 2 : 1); }
};

// A whole call: stages to run in order. An empty result has no stage.
struct Schedule {
  std::vector<ops::Layout> temporaries;  // dense, with positive strides
  std::vector<Stage> stages;
  NumberChecks number_checks;  // which come before any stage
  std::vector<IndexCheck> index_checks;
  std::vector<BlockRun> runs;  // in order
  std::vector<Choice> choices;
  std::vector<std::string> notes;  // for people, such as the order of an einsum

  // Whether the buffer is a temporary that holds only a block.
  bool is_local(int buffer) const {
    return std::ranges::any_of(
        runs, [&](const BlockRun& run) { return std::ranges::count(run.locals, buffer) > 0; });
  }
};

}  // namespace shapejit::graph
