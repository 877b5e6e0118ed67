#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "calls/buffer.hpp"
#include "calls/case.hpp"

namespace shapejit::test {

// The ways to make a call. A kernel allows only some overlaps of an output with an input.
enum class Route : std::uint8_t { kCall, kKernel, kCallInC, kKernelInC };

// A case's operands in memory, each against a guard page.
class PlacedCase {
 public:
  explicit PlacedCase(const Case& c, GuardedMemory::Edge edge = GuardedMemory::Edge::kEnd);

  // A refusal throws Error. Inferring other results than the case's throws std::logic_error.
  void run(Route route) const;
  // Runs it on the operands as they first were, and says what is wrong with the results or with any other
  // byte. Empty if nothing is.
  std::string fault_by(Route route) const;
  std::string explain() const;

  const Buffer& input(Case::Id id) const { return inputs_.at(id); }
  const Buffer& output(std::size_t i) const { return outputs_[i]; }
  std::vector<Array> read_outputs() const;

 private:
  std::string fault_in_memory(bool is_refused) const;
  std::string fault_outside_outputs() const;

  const Case& case_;
  std::map<Case::Id, Buffer> inputs_;
  std::vector<Buffer> outputs_;
};

// The dtype and shape of each result, or none if the library refuses the text or those inputs.
std::vector<Array> inferred(const Case& c, const std::string& text);

}  // namespace shapejit::test
