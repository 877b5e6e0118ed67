#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace shapejit::code {

// The instructions from `entry` on, in Intel syntax. Addresses are offsets into `bytes`.
// In a build without Zydis it says how to get them from a dump instead.
std::string disassemble(std::span<const std::uint8_t> bytes, std::size_t entry);

}  // namespace shapejit::code
