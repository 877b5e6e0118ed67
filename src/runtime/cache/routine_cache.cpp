#include "runtime/cache/routine_cache.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <utility>

#include "code/code_heap.hpp"
#include "ir/hash.hpp"
#include "ir/lasting.hpp"
#include "runtime/cache/weak_table.hpp"
#include "runtime/host.hpp"
#include "runtime/locks.hpp"
#include "runtime/options.hpp"
#include "runtime/report/counters.hpp"
#include "runtime/report/log.hpp"

namespace shapejit::runtime {
namespace {

// The routine, its entry in the table and the allocator's headers.
constexpr std::size_t kRoutineOverheadBytes = 256;

// Half the smallest stack that we promise to run on. It spills about a thousand vectors.
constexpr int kMaxKernelStackBytes = 64 << 10;

// Guarded by locks().code.
code::CodeHeap& code_heap() {
  return lasting([] { return code::CodeHeap(); });
}

// Guarded by locks().code. Null until it is needed.
constinit code::Profiler* profiler = nullptr;

constinit WeakTable<Routine> routine_table;

void warn_of_interpreter_once(const std::string& cause) {
  static constinit std::atomic<bool> has_warned{false};
  if (!has_warned.exchange(true)) log_line(cause + ", so kernels are interpreted, which is far slower");
}

}  // namespace

Routine::Routine(kernels::SharedDescription description) : description_(std::move(description)) {
  obstacle_ = generate();
  if (!code_.empty()) entry_ = std::bit_cast<kernels::Entry>(&code_[entry_offset_]);
  const std::size_t code_bytes = code::CodeHeap::pages_for(code_.size()) * code::CodeHeap::kPageBytes;
  cost_.bytes = static_cast<std::int64_t>(code_bytes + description_->bytes() + kRoutineOverheadBytes);
  count(code_.empty() ? &Statistics::interpreted : &Statistics::compilations);
}

const char* Routine::generate() {
  const char* obstacle = "this processor lacks AVX2";
  if (options().overrides.interpret) return "a test asks for it";
  if (description_->can_generate()) {
    const x86::MachineCode generated = description_->generate();
    if (generated.stack_bytes > kMaxKernelStackBytes) return "its code would need too much stack";
    entry_offset_ = generated.entry;
    const std::lock_guard lock(locks().code);
    code_ = code_heap().place(generated.bytes);
    if (!code_.empty()) return nullptr;
    obstacle = "executable memory is denied";
  } else if (host_machine().target.isa != x86::Isa::kNone) {
    return "max_isa is none";
  }
  warn_of_interpreter_once(obstacle);
  return obstacle;
}

Routine::~Routine() {
  if (code_.empty()) return;
  const std::lock_guard lock(locks().code);
  if (profiler != nullptr && profiler->forget(code_.subspan(entry_offset_))) {
    code::CodeHeap::retire(code_);
  } else {
    code_heap().release(code_);
  }
}

void Routine::record_profile(std::string_view name) const {
  const code::ProfileFormat format = options().profile;
  if (code_.empty() || format == code::ProfileFormat::kNone) return;
  const std::lock_guard lock(locks().code);
  if (profiler == nullptr) profiler = new code::Profiler;
  profiler->record(format, name, code_.subspan(entry_offset_));
}

FoundRoutine find_routine(const kernels::SharedDescription& description) {
  const std::uint64_t hash = description->hash() & hash_mask();
  const std::lock_guard lock(locks().compile[bucket_of(hash, Locks::kCompileStripes)]);
  if (auto routine = routine_table.find(hash, *description)) return {std::move(routine), false};
  return {routine_table.insert(hash, std::make_unique<Routine>(description)), true};
}

void forget_routines() { routine_table.clear(); }

bool has_executable_memory() {
  constexpr std::array<std::uint8_t, 1> kReturn{0xc3};
  const std::lock_guard lock(locks().code);
  const std::span<const std::uint8_t> probe = code_heap().place(kReturn);
  if (!probe.empty()) code_heap().release(probe);
  return !probe.empty();
}

}  // namespace shapejit::runtime
