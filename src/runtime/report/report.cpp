#include "runtime/report/report.hpp"

#include <atomic>
#include <functional>
#include <system_error>

#include "code/dump.hpp"
#include "ir/formatting.hpp"
#include "runtime/clock.hpp"
#include "runtime/options.hpp"
#include "runtime/report/explain.hpp"
#include "runtime/report/log.hpp"

namespace shapejit::runtime {
namespace {

double in_microseconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1000; }

void log_compilation(const Signature& signature, const Compilation& compilation) {
  const std::size_t bytes = compilation.routine->code().size();
  const std::string target = bytes == 0
                                 ? "the interpreter"
                                 : fmt::format("{}, {} bytes", isa_name(signature.machine.target.isa), bytes);
  log_line(fmt::format("compiled {} ({}) in {:.1f} us for {}", compilation.routine->description()->name(),
                       target, in_microseconds(compilation.nanoseconds), signature.title()));
}

void dump_compilations(const std::string& folder, const Plan& plan,
                       std::span<const Compilation> compilations) {
  std::vector<const Routine*> routines;
  std::vector<code::DumpedKernel> kernels;
  for (const Compilation& compilation : compilations) {
    routines.push_back(compilation.routine);
    kernels.push_back({compilation.routine->description()->name(), compilation.routine->code()});
  }
  try {
    code::write_dump(folder, explain(plan, routines), kernels);
  } catch (const std::system_error& error) {
    static constinit std::atomic<std::size_t> warned_about{0};
    const std::size_t folder_hash = std::hash<std::string>{}(folder);
    if (warned_about.exchange(folder_hash) == folder_hash) return;
    log_line("SHAPEJIT_DUMP: cannot write to '" + folder + "': " + error.code().message());
  }
}

// As in "matmul+relu [128, 64] matmul_f32_128x64x32".
void profile_compilation(const Compilation& compilation) {
  const graph::Stage& stage = *compilation.stage;
  try {
    compilation.routine->record_profile(fmt::format("{} {} {}", stage.label, stage.result_extents(),
                                                    compilation.routine->description()->name()));
  } catch (const std::system_error& error) {
    static constinit std::atomic<bool> has_warned{false};
    if (!has_warned.exchange(true)) log_line("SHAPEJIT_PROFILE: cannot write " + std::string(error.what()));
  }
}

}  // namespace

bool reports_compilations() {
  const Options& settings = options();
  return settings.verbose >= 1 || !settings.dump.empty() || settings.profile != code::ProfileFormat::kNone;
}

void report_compilations(const Plan& plan, std::span<const Compilation> compilations) {
  for (const Compilation& compilation : compilations) profile_compilation(compilation);
  if (options().verbose >= 1) {
    for (const Compilation& compilation : compilations) log_compilation(plan.signature(), compilation);
  }
  // A copy, since explaining may refresh this thread's options.
  if (!options().dump.empty()) dump_compilations(std::string(options().dump), plan, compilations);
}

void call_and_report(const Plan& plan, void* const* data) {
  const std::int64_t start = now_nanoseconds();
  plan.call(data);
  const std::int64_t elapsed = now_nanoseconds() - start;
  log_line(fmt::format("ran {} in {:.1f} us", plan.signature().title(), in_microseconds(elapsed)));
}

}  // namespace shapejit::runtime
