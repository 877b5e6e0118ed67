#include "end_to_end/dumped_code.hpp"

#ifdef SHAPEJIT_HAS_ZYDIS

#include <Zydis/Zydis.h>
#include <gtest/gtest.h>
#include <shapejit/options.hpp>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <span>
#include <stdexcept>

namespace shapejit::test {
namespace {

std::string contents_of(const std::filesystem::path& path) {
  std::string contents(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(contents.data(), std::ssize(contents));
  return contents;
}

// A page covers every kernel of its call. This one is known by its size.
std::size_t entry_of(const std::string& page, std::size_t size) {
  const char* const heading = "machine code: ";
  for (std::size_t at = page.find(heading); at != std::string::npos; at = page.find(heading, at + 1)) {
    std::size_t constants = 0;
    std::size_t instructions = 0;
    std::sscanf(&page[at], "machine code: %zu bytes of constants, then %zu", &constants, &instructions);
    if (constants + instructions == size) return constants;
  }
  throw std::runtime_error("the dump does not say where its instructions start:\n" + page);
}

void count_instructions(std::string_view code, Census& census) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  bool dirty = false;
  int returns = 0;
  ZydisDecodedInstruction instruction;
  for (; !code.empty(); code.remove_prefix(instruction.length)) {
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction, operands))) {
      ++census.undecodable;
      return;
    }
    const bool evex = instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
    const bool vector = evex || instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX;
    if (evex || instruction.meta.category == ZYDIS_CATEGORY_KMASK) ++census.evex;
    // Later returns end the subroutines for rare inputs.
    if (instruction.mnemonic == ZYDIS_MNEMONIC_RET && returns++ == 0) census.clean_return = !dirty;
    dirty =
        instruction.mnemonic != ZYDIS_MNEMONIC_VZEROUPPER && (dirty || instruction.avx.vector_length > 128);
    for (const ZydisDecodedOperand& operand : std::span(operands, instruction.operand_count_visible)) {
      if (!vector || operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.base == ZYDIS_REGISTER_RIP)
        continue;
      ++((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 ? census.vector_stores
                                                                  : census.vector_loads);
    }
  }
}

}  // namespace

DumpedCode::DumpedCode() : folder_(testing::TempDir() + "shapejit-dump-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make " + folder_);
  clear_cache();
  set_option("dump", folder_);
}

DumpedCode::~DumpedCode() {
  set_option("dump", "");
  std::filesystem::remove_all(folder_);
}

std::vector<Census> DumpedCode::kernels() const {
  std::vector<Census> kernels;
  // The kernels of a call are numbered on from its page.
  std::map<std::pair<int, bool>, std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const std::filesystem::path& path = entry.path();
    files[{std::stoi(path.stem().extension().string().substr(1)), path.extension() == ".bin"}] = path;
  }
  for (std::string page; const auto& [place, path] : files) {
    if (!place.second) {
      page = contents_of(path);
      continue;
    }
    const std::string code = contents_of(path);
    Census& census = kernels.emplace_back(Census{.page = page});
    count_instructions(std::string_view(code).substr(entry_of(census.page, code.size())), census);
  }
  return kernels;
}

}  // namespace shapejit::test

#endif
