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
  };

  explicit Interpreter(Program program);

  // An element is read from every input before it is written to any output.
  void run(std::span<const Stream> inputs, std::span<const Stream> outputs, std::int64_t count);

 private:
  static constexpr std::size_t kBatch = 32;  // lanes for each dispatch of an instruction

  Lane* lanes_of(ValueId id) { return id == kNoValue ? nullptr : &lanes_[id * kBatch]; }
  void run_rare(ValueId id, Interpreter& path, std::size_t count);

  Program program_;
  std::vector<Lane> lanes_;
  std::vector<Interpreter> rare_paths_;  // in the program's order
};

}  // namespace shapejit::ir
