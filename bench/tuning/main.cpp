// Times the planner's candidates, and evaluates its cost model, for ./dev tune. It answers each line of its
// input with one line, whose fields are separated by tabs:
//
//   describe                    the vendor, family, model, instruction set, processor's name and core's name
//   cores                       the names of the cores that planners know
//   costs CORE                  the TileCosts of the core with that number
//   add DTYPE BATCH M N K STRIDES
//                               starts a contest, given nine strides of A, B and C; gives the number of the
//                               planner's candidates, the entry that each core chooses, and the entries'
//                               names
//   measure                     the cycles that were measured for each entry in the latest contest
//   predict COSTS               with those TileCosts, the cycles of each entry in every contest

#include <fmt/ranges.h>

#include <array>
#include <bit>
#include <cstdio>
#include <exception>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/host.hpp"
#include "runtime/options.hpp"
#include "tuning/contest.hpp"

namespace shapejit::tuning {
namespace {

using CostValues = std::array<double, sizeof(plan::TileCosts) / sizeof(double)>;

template <class T>
T next(std::istream& words) {
  T value{};
  if (!(words >> value)) throw std::invalid_argument("the command has too few arguments");
  return value;
}

std::string fields(const auto& values) { return fmt::format("{}", fmt::join(values, "\t")); }

Layouts read_layouts(std::istream& words) {
  const DType dtype = next<std::string>(words) == "f64" ? DType::kF64 : DType::kF32;
  const auto number = [&] { return next<std::int64_t>(words); };
  const auto [batch, m, n, k] = std::array{number(), number(), number(), number()};
  Layouts layouts{{{dtype, {batch, m, k}}, {dtype, {batch, k, n}}, {dtype, {batch, m, n}}}};
  for (ops::Layout& layout : layouts) layout.strides = {number(), number(), number()};
  return layouts;
}

class Server {
 public:
  std::string obey(std::istream& words) {
    const auto verb = next<std::string>(words);
    if (verb == "describe") return describe();
    if (verb == "cores") return list_cores();
    if (verb == "costs") return costs_of(next<std::size_t>(words));
    if (verb == "add") return add(read_layouts(words));
    if (verb == "measure") return fields(contests_.at(contests_.size() - 1).measure());
    if (verb == "predict") return predict(words);
    throw std::invalid_argument("there is no command " + verb);
  }

 private:
  std::string describe() const {
    constexpr std::array kVendors{"kOther", "kIntel", "kAmd"};
    const x86::CoreId id = x86::host_core_id();
    return fmt::format("{}\t{}\t{}\t{}\t{}\t{}", kVendors[static_cast<int>(id.vendor)], id.family, id.model,
                       runtime::isa_name(machine_.target.isa), runtime::processor_name(),
                       machine_.core->name);
  }

  static std::string list_cores() {
    std::vector<std::string_view> names;
    for (const plan::Core& core : plan::all_cores()) names.push_back(core.name);
    return fields(names);
  }

  std::string costs_of(std::size_t core) const {
    if (core >= plan::all_cores().size()) throw std::invalid_argument("there is no such core");
    return fields(std::bit_cast<CostValues>(plan::all_cores()[core].costs_for(machine_.target)));
  }

  std::string add(const Layouts& layouts) {
    Contest& contest = contests_.emplace_back(layouts, machine_);
    std::vector<int> numbers{static_cast<int>(contest.names().size())};
    for (const plan::Core& core : plan::all_cores()) numbers.push_back(contest.enter_choice_of(core));
    return fields(numbers) + '\t' + fields(contest.names());
  }

  std::string predict(std::istream& words) const {
    CostValues values{};
    for (double& value : values) value = next<double>(words);
    plan::Core core = *machine_.core;
    core.avx2 = core.avx512 = std::bit_cast<plan::TileCosts>(values);
    std::vector<double> all;
    for (const Contest& contest : contests_) {
      const std::vector<double> cycles = contest.predict(core);
      all.insert(all.end(), cycles.begin(), cycles.end());
    }
    return fields(all);
  }

  plan::Machine machine_ = runtime::current_machine();
  std::vector<Contest> contests_;
};

}  // namespace
}  // namespace shapejit::tuning

int main() {
  shapejit::tuning::Server server;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    try {
      std::cout << server.obey(words) << std::endl;
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}: {}\n", line.substr(0, 100), error.what());
      return 1;
    }
  }
}
