#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "ir/program.hpp"
#include "x86/displaced.hpp"
#include "x86/machine_code.hpp"
#include "x86/operations.hpp"
#include "x86/vectors.hpp"

namespace shapejit::x86 {

// Writes IR programs into one kernel's listing. Elementwise loops, matmul epilogues and packs all use it.
class Emitter {
 public:
  // Gives one copy's value of an input, at its first use: a load, or a register that is alive.
  using Binding = std::function<Vec(int input, int copy)>;
  // For a program that computes places: where one copy's lanes of an input lie, or an invalid address if they
  // are in a register. With it, what is one value in all lanes is known as such, and copies share it.
  using Locator = std::function<Place(int input, int copy)>;

  explicit Emitter(const Target& target) : code_(target) {}

  Listing& code() { return code_; }

  // Interleaves `copies` of the program, so that one's latency hides behind the others.
  // Gives output i of copy c at [i * copies + c], for the caller to store.
  std::vector<Vec> emit(Vectors vectors, const ir::Program& program, int copies, const Binding& bind,
                        const Locator& locate = {});

  // The same, but each output goes to `take` as soon as it and all inputs are in hand. So even a thousand
  // outputs need no room, and one may be stored over an input.
  using Taker = std::function<void(int output, std::span<const Vec> copies)>;
  void emit(Vectors vectors, const ir::Program& program, int copies, const Binding& bind,
            const Locator& locate, const Taker& take);

  // A value of one copy, with the place of the input that it is, if it is one.
  static Lanes lanes_of(const ir::Program& program, ir::Output value, int copy, const Locator& locate);

  // For a program whose outputs are used up one by one: start it, and then ask for each when it is needed.
  // Only what that output rests on is written, so few registers are busy.
  void start_program(const ir::Program& program, int copies);
  std::span<const Vec> emit_value(Vectors vectors, const ir::Program& program, ir::ValueId id,
                                  const Binding& bind);

  // For the programs to come: gives a scan's results from its terms. It is asked for each copy in turn.
  using Scanner = std::function<Vec(ir::ValueId scan, int copy, Vec terms)>;
  void scan_with(Scanner scanner) { scanner_ = std::move(scanner); }

  // Ends the kernel, adds the rare paths that it calls, and assembles it all.
  MachineCode finish();

 private:
  struct Path {
    const ir::RarePath* path;
    ir::Type type;
    int lanes;
    ir::Features features;

    bool operator==(const Path&) const = default;
  };

  Vec value_of(Vectors vectors, const ir::Program& program, ir::ValueId id, int copy, const Binding& bind);
  void emit_copies(Vectors vectors, const ir::Program& program, ir::ValueId id, const Binding& bind);
  void emit_sharing_copies(Vectors vectors, const ir::Program& program, ir::ValueId id, const Binding& bind);
  // Whether all the copy's lanes of an input are the element with which the copy before it starts.
  bool repeats_last_copy(const ir::Instruction& input, int copy) const;
  Vec shared_value_of(Vectors vectors, const ir::Program& program, ir::ValueId id, int copy,
                      const Binding& bind);
  Vec emit_gather(Vectors vectors, const ir::Program& program, const ir::Instruction& gather, int copy,
                  const Binding& bind);
  Vec emit_instruction(Vectors vectors, const ir::Program& program, const ir::Instruction& instruction,
                       const std::array<Vec, 4>& args);
  Vec call_path(Vectors vectors, const Path& path, const std::array<Vec, 4>& args);
  void emit_path(const Path& path);

  Listing code_;
  std::vector<Path> paths_;
  int copies_ = 0;
  const Locator* locate_ = nullptr;
  std::vector<Vec> values_;  // of each copy of the program in hand
  WordIndices word_indices_;
  Scanner scanner_;
};

}  // namespace shapejit::x86
