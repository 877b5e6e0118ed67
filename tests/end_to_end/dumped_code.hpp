#pragma once

#include <string>
#include <vector>

#ifdef SHAPEJIT_HAS_ZYDIS

namespace shapejit::test {

// What Zydis finds in one kernel.
struct Census {
  int undecodable = 0;
  int evex = 0;          // and the opmask instructions, which are VEX but need AVX-512 too
  int vector_loads = 0;  // not of constants
  int vector_stores = 0;
  bool clean_return = false;  // no wide register is used between the last vzeroupper and the first ret
  std::string page;           // its dump's text
};

// Dumps every kernel generated during its life into a folder of its own. It starts with an empty cache.
class DumpedCode {
 public:
  DumpedCode();
  ~DumpedCode();
  DumpedCode(const DumpedCode&) = delete;
  DumpedCode& operator=(const DumpedCode&) = delete;

  std::vector<Census> kernels() const;

 private:
  std::string folder_;
};

}  // namespace shapejit::test

#endif
