#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace shapejit::code {

// Writes <name>.<process>.<number>.bin and .txt into `folder`, which is made if it is missing. It never
// replaces a file, and keeps only letters, digits and underscores of `name`. An interpreted kernel has no
// bytes, and gets no .bin. On failure it leaves neither file and throws std::system_error.
void write_dump(const std::string& folder, std::string_view name, std::span<const std::uint8_t> bytes,
                std::string_view text);

}  // namespace shapejit::code
