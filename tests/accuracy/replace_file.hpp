#pragma once

#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <string>

namespace shapejit::accuracy {

// A run that is stopped leaves the old file whole.
inline void replace_file(const std::string& path, const std::string& text) {
  const std::string draft = path + ".new";
  std::ofstream file(draft);
  file << text;
  file.close();
  if (!file || std::rename(draft.c_str(), path.c_str()) != 0)
    throw std::runtime_error("cannot write " + path);
}

}  // namespace shapejit::accuracy
