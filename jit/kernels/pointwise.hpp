#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ir/passes.hpp"
#include "kernels/nest.hpp"
#include "kernels/patch.hpp"
#include "kernels/records.hpp"
#include "x86/emitter.hpp"
#include "x86/memory.hpp"

namespace shapejit::kernels {

// An IR program with its inputs and outputs bound to a kernel's operands: the body of an elementwise loop,
// or the epilogue of a matmul.
class Pointwise {
 public:
  // Outputs up to which all are computed before any is stored. More would only wait on the stack.
  static constexpr int kMostHeldOutputs = 64;

  // The dimensions that a Point's coordinates run along, or -1.
  struct Axes {
    int item = -1;
    int row = -1;
    int column = -1;
  };

  // `operands` are the inputs in memory, then the outputs. The first `register_inputs` are not among them.
  Pointwise(x86::Emitter& emitter, Nest& nest, const ir::Program& program, int register_inputs,
            std::span<const Operand> operands, Axes axes);

  // Takes out of the program, to be computed by compute_hoisted(), whatever is the same along every dimension
  // from `first_dim` on. Call it from the outermost level inward, before any code is written.
  int hoist(int first_dim);
  void compute_hoisted(int level, x86::Vectors vectors);
  // Puts back the pointers that it has moved, in place of gathers.
  void undo_moves(int level);
  bool is_wide() const { return program_.is_wide(); }

  // What is left of the program, and the value of an input of it that is hoisted, or else an invalid Vec.
  const ir::Program& program() const { return program_; }
  x86::Vec hoisted(int input) const { return sources_[input].value; }

  // The inputs, hoisted ones aside, that are the same for each item, or for each row if there are no items.
  std::vector<int> shared_inputs() const;
  // Loads their patches, ahead of the loop over those.
  void hold_shared(x86::Vectors vectors, std::span<const Patch> patches);

  // Gives the value of an input for a patch, or an invalid Vec to have it loaded in the usual way.
  using Override = std::function<x86::Vec(int input, int patch)>;
  // Computes and stores the patches, `copies` at a time.
  void emit(x86::Vectors vectors, std::span<const Patch> patches, int copies, const Override& override = {});

  // For the patches to come: whether whole vectors bypass the caches, and a block that may all be read.
  void stream_stores(bool streams) { streaming_ = streams; }
  void read_within(const Block& block) { readable_ = block; }

  // For a program whose second output is no operand's, but says how many elements further on its first goes.
  void displace_stores(bool adds) { displaced_stores_add_ = adds; }

  int output_index(int output) const { return inputs_ + output; }
  x86::Address address_of(int index) const { return nest_.at(pointer_of(index)); }
  x86::Offsets offsets_of(int index, const Patch& patch, std::int64_t first = 0) const {
    return patch.offsets(emitter_.code(), strides_of(index), first);
  }
  // The nest's index of an input in memory, or of an output counted after the inputs.
  int pointer_of(int index) const { return first_pointer_ + index - register_inputs_; }
  PointStrides strides_of(int index) const;

 private:
  struct Source {
    x86::Address hoisted;  // where compute_hoisted() leaves it
    int level = -1;        // from which level inward it is one value
    x86::Vec value;
  };

  struct Level {
    ir::Program program;
    int first_result;
    std::vector<ir::Hoisted::Move> moves;
    std::vector<x86::Gpr> unmoved;  // the pointer of each
  };

  struct Held {
    int input;
    x86::Offsets offsets;
    x86::Vec value;
  };

  struct SplitRecords {
    const Record* record;
    x86::Address address;
    std::vector<x86::Vec> fields;
  };

  // Empty unless the program computes places.
  x86::Emitter::Locator locator(const ir::Program& program, std::span<const Patch> patches) const;
  x86::Vec broadcast(x86::Loader& loader, int input);
  x86::Vec load(x86::Loader& loader, int input, const Patch& patch);
  // Invalid unless the input is a field of records that the patch has one of in each lane.
  x86::Vec load_field(x86::Loader& loader, int input, const Patch& patch);
  // Where the patch starts in the operand, if it fills a vector and runs on at the stride of the columns.
  std::optional<x86::Address> start_of_run(int lanes, int index, const Patch& patch) const;
  // `results` has the values of each output for all the patches, in turn.
  void store_all(x86::Vectors vectors, std::span<const Patch> patches, std::span<const x86::Vec> results);
  void store_displaced(x86::Vectors vectors, std::span<const Patch> patches,
                       std::span<const x86::Vec> results, bool adds);
  bool store_record(x86::Vectors vectors, const Record& record, std::span<const Patch> patches,
                    std::span<const x86::Vec> results);
  void store(x86::Vectors vectors, int output, std::span<const Patch> patches,
             std::span<const x86::Vec> values);
  void store(x86::Vectors vectors, int output, const Patch& patch, x86::Vec value);
  std::vector<int> used_inputs() const;

  x86::Emitter& emitter_;
  Nest& nest_;
  ir::Program program_;
  int register_inputs_;
  int inputs_;
  int first_pointer_ = 0;
  Axes axes_;
  bool streaming_ = false;
  std::optional<bool> displaced_stores_add_;
  std::optional<Block> readable_;
  std::vector<Source> sources_;
  std::vector<Level> levels_;
  std::vector<Held> held_;
  std::vector<Record> read_records_;     // of the inputs in memory
  std::vector<Record> written_records_;  // of the outputs
  std::vector<SplitRecords> split_;      // for the copies in hand
};

}  // namespace shapejit::kernels
