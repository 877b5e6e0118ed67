#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/evaluate.hpp"
#include "ir/program.hpp"

namespace shapejit::ir {

// Runs a program in portable code: the fallback where no code can be generated, and an oracle for tests.
// Its estimates are exact, where the processor's are not. One object serves one thread at a time.
class Interpreter {
 public:
  // Elements of an input's or output's dtype, a fixed number of bytes apart.
  struct Stream {
    void* data;
    std::int64_t stride_bytes;
    bool is_positions = false;  // see positions.hpp
  };

  explicit Interpreter(Program program);

  // An element is read from every input before it is written to any output. Each scan goes on from its carry.
  void run(std::span<const Stream> inputs, std::span<const Stream> outputs, std::int64_t count,
           std::span<Lane> carries = {});

  // The same in the caller's memory, which holds lane_count() lanes. Threads may then share the object.
  void run_in(Lane* lanes, std::span<const Stream> inputs, std::span<const Stream> outputs,
              std::int64_t count, std::span<Lane> carries = {}) const;
  std::size_t lane_count() const { return lane_count_; }

 private:
  static constexpr std::size_t kBatch = 32;  // lanes for each dispatch of an instruction

  void run_rare(Lane* lanes, ValueId id, const Interpreter& path, std::size_t count) const;

  Program program_;
  std::vector<Interpreter> rare_paths_;  // in the program's order
  std::size_t lane_count_;               // its own values', then those of its longest rare path
  std::vector<Lane> lanes_;
};

}  // namespace shapejit::ir
