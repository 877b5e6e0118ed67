// include/shapejit/operators.hpp: for each name, an eager function, its _out form and a traced function.
#include <algorithm>
#include <cctype>
#include <optional>
#include <ranges>
#include <utility>

#include "generator.hpp"
#include "ir/formatting.hpp"
#include "ops/signature.hpp"
#include "ops/view.hpp"

namespace shapejit::generator {
namespace {

using ops::Parameter;
using ops::ParameterType;

constexpr std::size_t kColumnLimit = 110;

// Joins the pieces with spaces, starting a new line with `indent` where the next one would not fit.
std::string fill(const std::vector<std::string>& pieces, const std::string& indent) {
  std::string text;
  std::string line;
  for (const std::string& piece : pieces) {
    if (line.size() + 1 + piece.size() > kColumnLimit) {
      text += std::exchange(line, indent + piece) + '\n';
    } else {
      line += (line.empty() ? "" : " ") + piece;
    }
  }
  return text + line;
}

// "start(a, b)end", broken after commas.
std::string comma_list(const std::string& start, std::vector<std::string> items, const std::string& end) {
  for (std::string& item : items) item += &item == &items.back() ? end : ",";
  items.front().insert(0, start);
  return fill(items, std::string(start.size(), ' '));
}

std::string doc_comment(std::string_view text) {
  std::vector<std::string> words{"///"};
  for (const auto word : std::views::split(text, ' ')) words.emplace_back(word.begin(), word.end());
  return fill(words, "/// ") + '\n';
}

std::string declaration_of(const Parameter& parameter, bool traced) {
  const TypeSpellings& spellings = spellings_of(parameter.type);
  const std::string_view type = traced ? spellings.traced : spellings.eager;
  if (!parameter.default_value && !parameter.keyword_only) return fmt::format("{} {}", type, parameter.name);
  if (parameter.type == ParameterType::kDimList) return fmt::format("{} {} = {{}}", type, parameter.name);
  return fmt::format("std::optional<{}> {} = {{}}", type, parameter.name);
}

class NameWriter {
 public:
  explicit NameWriter(Overloads overloads)
      : overloads_(overloads),
        name_(overloads.front().schema.name),
        parameters_(ops::merged_parameters(name_)) {}

  std::string text() const {
    const std::string comment = doc_comment(summary_of(overloads_) + defaults());
    if (overloads_.front().view() != nullptr) return comment + view_function();
    std::string text = options_struct() + comment + three_forms(main_spelling());
    for (const ops::Operator& op : overloads_) {
      if (const std::optional<Spelling> spelling = spelling_with_flag(op.schema))
        text += three_forms(*spelling);
    }
    return text;
  }

 private:
  // One C++ overload of the name.
  struct Spelling {
    std::string heading;                 // a template's first line
    std::vector<std::string> eager;      // its parameters on Views
    std::vector<std::string> traced;     // and on Exprs
    std::vector<std::string> arguments;  // what it passes on for each of parameters_
  };

  Spelling main_spelling() const {
    Spelling spelling{.eager = declarations(false), .traced = declarations(true)};
    for (const Parameter& parameter : parameters_)
      spelling.arguments.push_back((parameter.keyword_only ? "options." : "") + std::string(parameter.name));
    return spelling;
  }

  // An overload of ATen's may take a bool by position where the main spelling has an option, as in
  // var(x, false). That bool's type is deduced, so that braces there still mean dimensions or options.
  std::optional<Spelling> spelling_with_flag(const ops::Schema& schema) const {
    const auto flag = std::ranges::find_if(schema.parameters, [this](const Parameter& parameter) {
      const auto merged = std::ranges::find(parameters_, parameter.name, &Parameter::name);
      return parameter.type == ParameterType::kBool && !parameter.keyword_only &&
             merged != parameters_.end() && merged->keyword_only;
    });
    if (flag == schema.parameters.end()) return std::nullopt;
    Spelling spelling{.heading = "template <detail::BoolLike T>\n"};
    for (const Parameter& parameter : schema.parameters) {
      const std::string deduced = "T " + std::string(parameter.name);
      spelling.eager.push_back(&parameter == &*flag ? deduced : declaration_of(parameter, false));
      spelling.traced.push_back(&parameter == &*flag ? deduced : declaration_of(parameter, true));
    }
    for (const Parameter& parameter : parameters_) {
      const std::string name(schema.find(parameter.name) ? parameter.name : "std::nullopt");
      spelling.arguments.push_back(name == flag->name ? "Flag(" + name + ")" : name);
    }
    return spelling;
  }

  std::string three_forms(const Spelling& spelling) const {
    std::vector<std::string> with_out = spelling.eager;
    with_out.insert(with_out.begin(), "detail::OutputRef out");
    return function(spelling, "Tensor " + name_, spelling.eager, "return detail::run", "") +
           function(spelling, "void " + name_ + "_out", with_out, "detail::run", ", out") +
           function(spelling, "Expr " + name_, spelling.traced, "return detail::trace", "");
  }

  bool has_options() const { return parameters_.back().keyword_only; }

  // gelu_backward gives GeluBackwardOptions.
  std::string options_type() const {
    std::string type;
    for (bool starts_word = true; const char c : name_) {
      if (c != '_') type += starts_word ? static_cast<char>(std::toupper(c)) : c;
      starts_word = c == '_';
    }
    return type + "Options";
  }

  std::string options_struct() const {
    if (!has_options()) return "";
    std::string text = "struct " + options_type() + " {\n";
    for (const Parameter& parameter : parameters_) {
      if (parameter.keyword_only) text += "  " + declaration_of(parameter, true) + ";\n";
    }
    return text + "};\n";
  }

  std::string defaults() const {
    std::vector<std::string> items;
    for (const Parameter& parameter : parameters_) {
      if (parameter.default_value && !parameter.takes_none)
        items.push_back(fmt::format("{}={}", parameter.name, ops::to_string(*parameter.default_value)));
    }
    return items.empty() ? "" : fmt::format(" By default {}.", fmt::join(items, ", "));
  }

  std::vector<std::string> declarations(bool traced) const {
    std::vector<std::string> list;
    for (const Parameter& parameter : parameters_) {
      if (!parameter.keyword_only) list.push_back(declaration_of(parameter, traced));
    }
    if (has_options()) list.push_back("const " + options_type() + "& options = {}");
    return list;
  }

  std::string function(const Spelling& spelling, const std::string& head,
                       const std::vector<std::string>& declarations, const std::string& callee,
                       const std::string& last_argument) const {
    const std::string signature = comma_list("inline " + head + "(", declarations, ") {");
    const std::string body =
        comma_list("  " + callee + "(\"" + name_ + "\", {", spelling.arguments, "}" + last_argument + ");");
    const bool fits_one_line = signature.size() + body.size() + 1 <= kColumnLimit;
    return spelling.heading + signature + (fits_one_line ? body.substr(1) + " }\n" : "\n" + body + "\n}\n");
  }

  // A view copies nothing: it is the member function of View, Tensor or Expr.
  std::string view_function() const {
    std::vector<std::string> list = declarations(true);
    list.front() = "const T& self";
    std::vector<std::string> arguments;
    for (const Parameter& parameter : std::span(parameters_).subspan(1)) {
      std::string& argument = arguments.emplace_back(parameter.name);
      if (parameter.default_value && !parameter.takes_none)
        argument += fmt::format(".value_or({})", ops::to_string(*parameter.default_value));
    }
    const std::string signature = comma_list("T " + name_ + "(", list, ") {");
    // The member function has the first of the row's names.
    const std::string_view schemas = overloads_.front().view()->schemas;
    const std::string_view method = schemas.substr(0, schemas.find_first_of(".("));
    const std::string body = fmt::format("return self.{}({});", method, fmt::join(arguments, ", "));
    const bool fits_one_line = signature.size() + body.size() + 3 <= kColumnLimit;
    return "template <detail::Viewable T>\n" + signature +
           (fits_one_line ? " " + body + " }\n" : "\n  " + body + "\n}\n");
  }

  Overloads overloads_;
  std::string name_;
  std::vector<Parameter> parameters_;
};

}  // namespace

std::string operators_header() {
  std::string text = "// clang-format off\n";
  for (const Overloads overloads : all_names()) text += "\n" + NameWriter(overloads).text();
  return text + "\n// clang-format on\n}  // namespace shapejit\n";
}

}  // namespace shapejit::generator
