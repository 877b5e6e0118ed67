#include "code/disassembly.hpp"

#include <fmt/format.h>

#ifdef SHAPEJIT_HAS_ZYDIS
#include <Zydis/Zydis.h>

#include <array>
#endif

namespace shapejit::code {

#ifdef SHAPEJIT_HAS_ZYDIS

std::string disassemble(std::span<const std::uint8_t> bytes, std::size_t entry) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, 4);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);

  std::string listing;
  for (std::size_t offset = entry; offset < bytes.size();) {
    ZydisDecodedInstruction instruction;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
    std::array<char, 128> text{"(data)"};
    const bool is_instruction = ZYAN_SUCCESS(ZydisDecoderDecodeFull(
        &decoder, &bytes[offset], bytes.size() - offset, &instruction, operands.data()));
    if (is_instruction) {
      ZydisFormatterFormatInstruction(&formatter, &instruction, operands.data(),
                                      instruction.operand_count_visible, text.data(), text.size(), offset,
                                      nullptr);
    }
    listing += fmt::format("0x{:04x}  {}\n", offset, text.data());
    offset += is_instruction ? instruction.length : 1;
  }
  return listing;
}

#else

std::string disassemble(std::span<const std::uint8_t> /*bytes*/, std::size_t entry) {
  return fmt::format(
      "This build has no disassembler. Set SHAPEJIT_DUMP, then run\n"
      "objdump -D -b binary -m i386:x86-64 -M intel --start-address={} FILE.bin\n",
      entry);
}

#endif

}  // namespace shapejit::code
