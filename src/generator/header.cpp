// include/shapejit/operators.hpp: for each name, an eager function, its _out form and a traced function.
// include/shapejit/detail/methods.hpp: its method.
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

using Form = std::string_view TypeSpellings::*;

// A std::optional of such a type would not take a list in braces.
bool has_empty_state(ParameterType type) {
  return type == ParameterType::kDimList || type == ParameterType::kSizes || type == ParameterType::kPadding;
}

std::string declaration_of(const Parameter& parameter, Form form) {
  const std::string_view type = spellings_of(parameter.type).*form;
  if (parameter.needs_none_spelled()) return fmt::format("std::optional<{}> {}", type, parameter.name);
  if (!parameter.default_value && !parameter.keyword_only) return fmt::format("{} {}", type, parameter.name);
  if (has_empty_state(parameter.type)) return fmt::format("{} {} = {{}}", type, parameter.name);
  if (parameter.type == ParameterType::kIntList)
    return fmt::format("std::optional<Dims> {} = {{}}", parameter.name);
  return fmt::format("std::optional<{}> {} = {{}}", type, parameter.name);
}

class NameWriter {
 public:
  explicit NameWriter(Overloads overloads)
      : overloads_(overloads),
        name_(overloads.front().schema.name),
        parameters_(ops::merged_parameters(name_)) {}

  std::string functions() const {
    const std::string comment = doc_comment(summary_of(overloads_) + defaults());
    if (overloads_.front().view() != nullptr) return comment + view_function();
    std::string text = options_struct() + comment;
    for (const Spelling& spelling : spellings()) text += three_forms(spelling);
    return text;
  }

  // Views are written by hand, since each class gives its own kind.
  std::string methods() const {
    const auto is_receiver = [](const Parameter& each) {
      return each.name == "self" || each.name == "input";
    };
    const auto receiver = std::ranges::find_if(parameters_, is_receiver);
    if (receiver == parameters_.end() || overloads_.front().view() != nullptr || name_.ends_with("_backward"))
      return "";
    std::string text;
    for (Spelling spelling : spellings()) {
      std::erase_if(spelling.parameters, is_receiver);
      spelling.arguments[receiver - parameters_.begin()] = "self()";
      std::vector<std::string> list = declarations(spelling, &TypeSpellings::method);
      list.emplace_back("Site site = Site::here()");
      text += function(spelling, "  ", "Result " + name_, list, " const", "return Mode::apply", ", site");
    }
    return text;
  }

  std::string options_declaration() const { return has_options() ? "struct " + options_type() + ";\n" : ""; }

 private:
  // One C++ overload of the name.
  struct Spelling {
    std::vector<Parameter> parameters;   // but for the options
    std::string_view flag;               // one of them whose type is deduced; there are then no options
    std::vector<std::string> arguments;  // what it passes on for each of parameters_
  };

  std::vector<Spelling> spellings() const {
    std::vector<Spelling> all(1);
    for (const Parameter& parameter : parameters_) {
      if (!parameter.keyword_only) all.front().parameters.push_back(parameter);
      all.front().arguments.push_back((parameter.keyword_only ? "options." : "") +
                                      std::string(parameter.name));
    }
    for (const ops::Operator& op : overloads_) {
      if (const std::optional<Spelling> spelling = spelling_with_flag(op.schema)) all.push_back(*spelling);
    }
    return all;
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
    Spelling spelling{.parameters = schema.parameters, .flag = flag->name};
    for (const Parameter& parameter : parameters_) {
      const std::string name(schema.find(parameter.name) ? parameter.name : "std::nullopt");
      spelling.arguments.push_back(name == flag->name ? "Flag(" + name + ")" : name);
    }
    return spelling;
  }

  std::string three_forms(const Spelling& spelling) const {
    const std::vector<std::string> eager = declarations(spelling, &TypeSpellings::eager);
    std::vector<std::string> with_out = eager;
    with_out.insert(with_out.begin(), "detail::OutputRef out");
    std::vector<std::string> traced = declarations(spelling, &TypeSpellings::traced);
    traced.emplace_back("detail::Site site = detail::Site::here()");
    return function(spelling, "", "inline Tensor " + name_, eager, "", "return detail::run", "") +
           function(spelling, "", "inline void " + name_ + "_out", with_out, "", "detail::run", ", out") +
           function(spelling, "", "inline Expr " + name_, traced, "", "return detail::Traced::apply",
                    ", site");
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
      if (parameter.keyword_only) text += "  " + declaration_of(parameter, &TypeSpellings::traced) + ";\n";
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

  std::vector<std::string> declarations(const Spelling& spelling, Form form) const {
    std::vector<std::string> list;
    for (const Parameter& each : spelling.parameters)
      list.push_back(each.name == spelling.flag ? "T " + std::string(each.name) : declaration_of(each, form));
    if (!has_options() || !spelling.flag.empty()) return list;
    const bool is_method = form == &TypeSpellings::method;
    list.push_back((is_method ? "Options<" + options_type() + ">" : "const " + options_type() + "&") +
                   " options = {}");
    return list;
  }

  std::string function(const Spelling& spelling, const std::string& indent, const std::string& head,
                       const std::vector<std::string>& declarations, const std::string& qualifier,
                       const std::string& callee, const std::string& last_argument) const {
    const std::string heading = spelling.flag.empty() ? "" : indent + "template <detail::BoolLike T>\n";
    const std::string signature = comma_list(indent + head + "(", declarations, ")" + qualifier + " {");
    const std::string body = comma_list(indent + "  " + callee + "(\"" + name_ + "\", {", spelling.arguments,
                                        "}" + last_argument + ");");
    const bool fits_one_line = signature.size() + body.size() + 1 <= kColumnLimit + indent.size();
    return heading + signature +
           (fits_one_line ? body.substr(indent.size() + 1) + " }\n" : "\n" + body + "\n" + indent + "}\n");
  }

  // A view copies nothing: it is the member function of View, Tensor or Expr.
  std::string view_function() const {
    std::vector<std::string> list = declarations(spellings().front(), &TypeSpellings::traced);
    list.front() = "const T& self";
    list.emplace_back("[[maybe_unused]] detail::Site site = detail::Site::here()");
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
    const std::string on_view = fmt::format("self.{}({})", method, fmt::join(arguments, ", "));
    arguments.emplace_back("site");
    return fmt::format(
        "template <detail::Viewable T>\n{}\n"
        "  if constexpr (std::same_as<T, Expr>) return self.{}({});\n"
        "  else return {};\n}}\n",
        signature, method, fmt::join(arguments, ", "), on_view);
  }

  Overloads overloads_;
  std::string name_;
  std::vector<Parameter> parameters_;
};

}  // namespace

std::string operators_header() {
  std::string text = "// clang-format off\n";
  for (const Overloads overloads : all_names()) text += "\n" + NameWriter(overloads).functions();
  return text + "\n// clang-format on\n}  // namespace shapejit\n";
}

std::string methods_header() {
  std::string options;
  std::string methods;
  for (const Overloads overloads : all_names()) {
    const NameWriter writer(overloads);
    options += writer.options_declaration();
    methods += writer.methods();
  }
  return fmt::format(R"(// clang-format off
namespace shapejit {{

{}
namespace detail {{

// x.f(y) is f(x, y), or wherever else the schema has `self`. See operators.hpp for what each one does.
template <class Mode>
class Methods : Symbols<Mode> {{
  using Result = typename Mode::Result;
  using Operand = typename Mode::Operand;
  using Number = typename Mode::Number;
  using Indices = ListRef<std::optional<Operand>>;
  template <class T>
  using Options = typename Later<Mode, T>::Type;

  const auto& self() const {{ return static_cast<const typename Mode::Self&>(*this); }}

 public:
{}}};

}}  // namespace detail
}}  // namespace shapejit
// clang-format on
)",
                     options, methods);
}

}  // namespace shapejit::generator
