#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "runtime/options.hpp"

namespace shapejit::test {

// A machine to plan and generate code for.
struct Setting {
  std::string name;
  runtime::Overrides overrides;

  x86::Isa isa() const { return overrides.machine->target.isa; }
  friend void PrintTo(const Setting& setting, std::ostream* out) { *out << setting.name; }
};

// The interpreter, and each instruction set that this processor has.
std::vector<Setting> instruction_sets();
// Those, and each instruction set again with scarce registers, and with caches so tiny that small operands
// are blocked, packed and streamed.
std::vector<Setting> all_settings();
// Each instruction set as planned for Intel's cores and for Zen, with roomy caches and with tiny ones.
std::vector<Setting> planners();

class ScopedSetting {
 public:
  explicit ScopedSetting(const Setting& setting) { runtime::set_overrides(setting.overrides); }
  ~ScopedSetting() { runtime::set_overrides({}); }
  ScopedSetting(const ScopedSetting&) = delete;
  ScopedSetting& operator=(const ScopedSetting&) = delete;
};

}  // namespace shapejit::test
