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
      text += function(spelling, "  ", spelling.giving("Result") + name_, list, " const",
                       spelling.calling("return Mode::apply"), ", site");
    }
    return text;
  }

  std::string options_declaration() const { return has_options() ? "struct " + options_type() + ";\n" : ""; }

 private:
  // One C++ overload of the name.
  struct Spelling {
    std::vector<Parameter> parameters;  // but for the options
    std::optional<Parameter>
        deduced;  // the bool or integer among them whose type is; there are then no options
    std::vector<std::string> arguments;  // what it passes on for each of parameters_
    std::vector<std::string_view> results;

    std::string giving(std::string_view type) const {
      return results.size() == 1 ? fmt::format("{} ", type) : fmt::format("std::pair<{0}, {0}> ", type);
    }
    std::string calling(const std::string& callee) const {
      return results.size() == 1 ? callee : callee + "_pair";
    }
  };

  std::vector<Spelling> spellings() const {
    if (differ_in_results(overloads_)) return spelling_of_each();
    std::vector<Spelling> all{{.results = overloads_.front().schema.results}};
    for (const Parameter& parameter : parameters_) {
      if (!parameter.keyword_only) all.front().parameters.push_back(parameter);
      all.front().arguments.push_back(argument_for(parameter));
    }
    for (const ops::Operator& op : overloads_) {
      if (const std::optional<Spelling> spelling = spelling_with_flag(op.schema)) all.push_back(*spelling);
    }
    return all;
  }

  std::string argument_for(const Parameter& parameter) const {
    const bool is_plain_list = std::ranges::any_of(overloads_, [&](const ops::Operator& op) {
      const std::optional<std::size_t> i = op.schema.find(parameter.name);
      return i && op.schema.parameters[*i].type == ParameterType::kIntList;
    });
    if (is_plain_list && parameter.type == ParameterType::kDimList)
      return fmt::format("detail::AllIfEmpty{{{}}}", parameter.name);
    return (parameter.keyword_only ? "options." : "") + std::string(parameter.name);
  }

  // An integer's type is deduced, so that max(x, 1) prefers a dimension to a number.
  std::vector<Spelling> spelling_of_each() const {
    std::vector<Spelling> all;
    for (const ops::Operator& op : overloads_) {
      const std::vector<Parameter>& own = op.schema.parameters;
      const auto integer = std::ranges::find(own, ParameterType::kInt, &Parameter::type);
      all.push_back(spelling_of(op.schema, integer != own.end() ? std::optional(*integer) : std::nullopt));
    }
    return all;
  }

  Spelling spelling_of(const ops::Schema& schema, const std::optional<Parameter>& deduced) const {
    Spelling spelling{.parameters = schema.parameters, .deduced = deduced, .results = schema.results};
    for (const Parameter& parameter : parameters_) {
      std::string& argument =
          spelling.arguments.emplace_back(schema.find(parameter.name) ? parameter.name : "std::nullopt");
      if (deduced && deduced->name == parameter.name)
        argument = fmt::format("{}({})", spellings_of(deduced->type).eager, argument);
    }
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
    return spelling_of(schema, *flag);
  }

  // One for each result.
  static std::vector<std::string> output_names(const Spelling& spelling) {
    if (spelling.results.size() == 1) return {"out"};
    if (spelling.results.front().empty()) return {"out0", "out1"};
    return {spelling.results.begin(), spelling.results.end()};
  }

  std::string three_forms(const Spelling& spelling) const {
    const std::vector<std::string> eager = declarations(spelling, &TypeSpellings::eager);
    const std::vector<std::string> outputs = output_names(spelling);
    std::vector<std::string> with_out;
    for (const std::string& output : outputs) with_out.push_back("detail::OutputRef " + output);
    with_out.insert(with_out.end(), eager.begin(), eager.end());
    std::vector<std::string> traced = declarations(spelling, &TypeSpellings::traced);
    traced.emplace_back("detail::Site site = detail::Site::here()");
    return function(spelling, "", "inline " + spelling.giving("Tensor") + name_, eager, "",
                    spelling.calling("return detail::run"), "") +
           function(spelling, "", "inline void " + name_ + "_out", with_out, "",
                    spelling.calling("detail::run"), fmt::format(", {}", fmt::join(outputs, ", "))) +
           function(spelling, "", "inline " + spelling.giving("Expr") + name_, traced, "",
                    spelling.calling("return detail::Traced::apply"), ", site");
  }

  bool has_options() const { return parameters_.back().keyword_only && !differ_in_results(overloads_); }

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
    for (const Parameter& each : spelling.parameters) {
      const bool is_deduced = spelling.deduced && spelling.deduced->name == each.name;
      list.push_back(is_deduced ? "T " + std::string(each.name) : declaration_of(each, form));
    }
    if (!has_options() || spelling.deduced) return list;
    const bool is_method = form == &TypeSpellings::method;
    list.push_back((is_method ? "Options<" + options_type() + ">" : "const " + options_type() + "&") +
                   " options = {}");
    return list;
  }

  std::string function(const Spelling& spelling, const std::string& indent, const std::string& head,
                       const std::vector<std::string>& declarations, const std::string& qualifier,
                       const std::string& callee, const std::string& last_argument) const {
    std::string heading;
    if (const std::optional<Parameter>& deduced = spelling.deduced)
      heading = fmt::format("{}template <detail::{}Like T>\n", indent,
                            deduced->type == ParameterType::kBool ? "Bool" : "Integer");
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

// The others are written by hand, in tensor.hpp and as static members of Expr.
std::vector<Overloads> names_with_operands() {
  std::vector<Overloads> names = all_names();
  std::erase_if(names, [](Overloads overloads) { return ops::is_source(overloads.front().schema); });
  return names;
}

}  // namespace

std::string operators_header() {
  std::string text = "// clang-format off\n";
  for (const Overloads overloads : names_with_operands()) text += "\n" + NameWriter(overloads).functions();
  return text + "\n// clang-format on\n}  // namespace shapejit\n";
}

std::string methods_header() {
  std::string options;
  std::string methods;
  for (const Overloads overloads : names_with_operands()) {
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
