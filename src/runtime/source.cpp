#include "runtime/source.hpp"

#include "runtime/float_mode.hpp"
#include "text/parser.hpp"

namespace shapejit::runtime {

std::shared_ptr<const Source> Source::of_text(std::string_view text) {
  return std::make_shared<const Source>([text = std::string(text)](int node) {
    const DefaultFloatMode float_mode;
    return text::place_of(text, node);
  });
}

void Source::point_to(const Source* source, const graph::OperatorError& error) {
  const std::string place = source != nullptr ? source->place_of_(error.node()) : "";
  const std::string message = error.what() + (place.empty() ? "" : "\n  at " + place);
  if (error.is_index_error()) throw IndexError(message);
  throw Error(message);
}

}  // namespace shapejit::runtime
