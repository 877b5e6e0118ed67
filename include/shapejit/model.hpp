#pragma once

#include <shapejit/export.h>
#include <shapejit/function.hpp>

#include <filesystem>
#include <string>
#include <vector>

namespace shapejit {

/// Reads a file that shapejit.torch.save wrote. The Function holds the weights, and takes only the model's
/// own inputs. It needs the file no longer. One that is damaged, foreign or of a newer format is refused.
SHAPEJIT_API Function load(const std::filesystem::path& path);

namespace detail {

// What the shapejit command needs to know of a loaded model.
struct ModelFacts {
  std::string inputs;         // as they are declared
  std::vector<View> example;  // the layouts that it was exported with
  std::vector<Input> weights;
};

SHAPEJIT_API ModelFacts facts_of(const Function& model);

}  // namespace detail
}  // namespace shapejit
