#pragma once

#include <shapejit/export.h>
#include <shapejit/literals.hpp>

#include <string>
#include <string_view>

namespace shapejit {

/// Sets an option for the whole process, from the next call on. Each starts from the environment variable
/// of its name, such as SHAPEJIT_MAX_ISA. An empty value restores the default; a bad one throws.
///
///   dump         a folder that gets a page for each call that generates kernels, and their code, or off
///   verbose      1 or true prints a line on stderr for each compilation, 2 for each call too
///   max_isa      avx512, avx2, or none for the interpreter
///   num_threads  a cap on the threads of one call; 0 leaves it to the caller's TBB arena
///   cache_mb     the budget for code and plans
///   profile      perfmap or jitdump names the kernels generated from then on for Linux perf
///   trace        a file that gets the measured time of every stage, for Perfetto, or off
SHAPEJIT_API void set_option(std::string_view name, std::string_view value);
template <detail::IntegerLike T>
void set_option(std::string_view name, T value) {
  set_option(name, std::to_string(+value));
}
template <detail::BoolLike T>
void set_option(std::string_view name, T value) {
  set_option(name, value ? "true" : "false");
}

/// An option's value, in a form that set_option takes.
SHAPEJIT_API std::string get_option(std::string_view name);

/// What new kernels are made for: "avx512", "avx2", or "none" when they are interpreted.
SHAPEJIT_API std::string_view instruction_set();

/// The processor, its caches, the instruction set, the threads and every option in force, for people.
SHAPEJIT_API std::string info();

/// What the option `trace` has measured.
struct Timings {
  std::string table;  ///< each stage's time, GFLOP/s and GB/s, for people
  std::string trace;  ///< each run of a stage, as JSON that Perfetto opens
};

/// Gives what was measured so far, which is then neither printed nor written to the option's file.
SHAPEJIT_API Timings take_timings();

/// Forgets every cached plan and kernel. Calls in progress and Kernels are unaffected.
SHAPEJIT_API void clear_cache();

}  // namespace shapejit
