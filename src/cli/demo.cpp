// Shows what shapejit makes of two calls: the collapsed loops, what they cost, and a piece of the code.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <string_view>

#include "cli/problem.hpp"

namespace shapejit::cli {
namespace {

constexpr int kLinesOfCode = 12;

// The listing from just before the instruction's first use. Empty if the page has no listing.
std::string code_around(const std::string& page, std::string_view mnemonic) {
  std::size_t begin = page.find(mnemonic, page.find("machine code:"));
  if (begin == std::string::npos) return {};
  for (int line = 0; line < 3; ++line) begin = page.rfind('\n', begin - 1);
  std::size_t end = begin;
  for (int line = 0; line < kLinesOfCode; ++line) end = std::min(page.find('\n', end + 1), page.size() - 1);
  return "\na piece of its code" + page.substr(begin, end - begin) + "\n";
}

void show(const char* title, const Problem& problem, std::string_view mnemonic) {
  const Kernel kernel = problem.specialize();
  const std::string page = kernel.explain();
  fmt::print("== {}\n\n{}{}", title, page.substr(0, page.find("\nkernel ")), code_around(page, mnemonic));
  std::fflush(stdout);

  check_against_interpreter(problem, kernel);
  const CallTimes timings = measure(problem);
  fmt::print("\ncompile      {}, once\n", duration_text(timings.compile));
  fmt::print("cached call  {}\n\n", duration_text(timings.call));
}

}  // namespace
}  // namespace shapejit::cli

int main() {
  using shapejit::cli::show;
  show("A broadcast multiply", {"(a, b) -> a * b", {"f32[1,1,128,768]", "f32[128,768]"}}, "vmulps");
  show("Attention scores for 12 heads of 128 tokens",
       {"(q, k) -> q @ mT(k) * 0.125", {"f32[12,128,64]", "f32[12,128,64]"}}, "vfmadd");
  std::puts("For a whole page, with the IR and all of the code, or for a function of your own:");
  std::puts("  build/release/bin/shapejit explain '(a, b) -> a * b' 'f32[1,1,128,768]' 'f32[128,768]'");
}
