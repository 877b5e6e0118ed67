// Fuzzes the loader. A file is refused with an Error, or it runs, and can be stored and loaded again.
#include <cstdint>
#include <string>

#include "src/model/damage.hpp"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* bytes, std::size_t size, std::size_t max_size);

// Mutations of bytes alone would seldom leave the header its length.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* bytes, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  shapejit::test::Random random(seed);
  if (random.percent(20)) return LLVMFuzzerMutate(bytes, size, max_size);
  return shapejit::test::damaged({bytes, bytes + size}, random)
      .copy(reinterpret_cast<char*>(bytes), max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  shapejit::test::try_loading({bytes, bytes + size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
