#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace shapejit::code {

struct DumpedKernel {
  std::string name;
  std::span<const std::uint8_t> bytes;  // none if it is interpreted, and it then gets no file
};

// Writes each kernel as <name>.<process>.<number>.bin into `folder`, which is made if it is missing, and the
// page as a .txt that is named as the first kernel is. It never replaces a file, and keeps only letters,
// digits and underscores of a name. On failure it leaves none of the files and throws std::system_error.
void write_dump(const std::string& folder, std::string_view page, std::span<const DumpedKernel> kernels);

}  // namespace shapejit::code
