#pragma once

#include <map>
#include <string>

namespace shapejit::test {

// A new, empty folder, removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string& path() const { return path_; }
  // The contents of every file at any depth, by its path from this folder.
  std::map<std::string, std::string> files() const;

 private:
  std::string path_;
};

}  // namespace shapejit::test
