#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "graph/blame.hpp"

namespace shapejit::runtime {

// Where a function's operators were written. Equal functions share a Definition, but each has its own Source.
class Source {
 public:
  // `place_of` gives such as "model.cpp:42" for a node of the function's graph, or nothing.
  explicit Source(std::function<std::string(int node)> place_of) : place_of_(std::move(place_of)) {}

  static std::shared_ptr<const Source> of_text(std::string_view text);

  // Throws the error again, with its place if there is a source.
  [[noreturn]] static void point_to(const Source* source, const graph::OperatorError& error);

  // Gives what `work` does.
  template <class Work>
  static auto pointing(const std::shared_ptr<const Source>& source, const Work& work) try {
    return work();
  } catch (const graph::OperatorError& error) {
    point_to(source.get(), error);
  }

 private:
  std::function<std::string(int node)> place_of_;
};

}  // namespace shapejit::runtime
