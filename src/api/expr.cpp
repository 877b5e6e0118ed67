#include <shapejit/detail/apply.hpp>
#include <shapejit/expr.hpp>
#include <shapejit/fuse.hpp>

#include <atomic>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "api/internal.hpp"
#include "graph/graph.hpp"
#include "ir/formatting.hpp"
#include "ops/signature.hpp"

namespace shapejit {
namespace {

std::string site_text(detail::Site site) {
  return site.file != nullptr ? fmt::format("{}:{}", site.file, site.line) : "";
}

// It copies the names of the files, since the code that holds them may be unloaded.
std::shared_ptr<const runtime::Source> source_of(std::vector<detail::Site> sites) {
  const auto files = std::make_shared<std::set<std::string, std::less<>>>();
  for (detail::Site& site : sites) {
    if (site.file == nullptr) continue;
    const auto known = files->find(std::string_view(site.file));
    site.file = (known != files->end() ? known : files->emplace(site.file).first)->c_str();
  }
  return std::make_shared<const runtime::Source>(
      [files, sites = std::move(sites)](int node) { return site_text(sites.at(node)); });
}

std::size_t checked_parameter_count(std::int64_t count) {
  if (count < 0 || std::cmp_greater(count, graph::kMaxInputs))
    throw Error(fmt::format("fuse: the number of inputs is {}; a function has at most {} inputs", count,
                            graph::kMaxInputs));
  return count;
}

}  // namespace

// An Expr refers to its recording by a unique id, not by a pointer, so that a stale Expr can be refused.
class detail::Trace::Recording {
 public:
  explicit Recording(std::size_t parameter_count) : is_scalar_(parameter_count), sites_(parameter_count) {
    innermost = this;
  }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { innermost = outer_; }

  static Recording& current() {
    if (innermost == nullptr)
      throw Error("an Expr can be used only inside fuse(), on the thread that called it");
    return *innermost;
  }

  Expr expr(std::size_t node) const { return ExprAccess::make(id_, static_cast<std::int32_t>(node)); }

  std::vector<Expr> parameters() const {
    std::vector<Expr> all;
    while (all.size() < is_scalar_.size()) all.push_back(expr(all.size()));
    return all;
  }

  // Parameters are converted before the body runs, and so before the first operator.
  void require_scalar(const Expr& expr) {
    const ops::Argument argument = argument_of(expr);
    if (ops::is_number(argument)) return;
    if (has_inputs_) {
      throw Error(
          "a tensor cannot become a ScalarExpr; give the parameter itself that type, or convert it before "
          "the first operator");
    }
    is_scalar_[ExprAccess::node(expr)] = true;
  }

  // Gives a Ref, or a RefList of several results.
  ops::Argument apply(std::string_view name, std::initializer_list<Argument> arguments, Site site) try {
    const std::vector<ops::Parameter> parameters = ops::merged_parameters(name);
    std::vector<ops::KeywordArgument> keywords;
    for (std::size_t i = 0; const Argument& argument : arguments) {
      const ops::Parameter& parameter = parameters.at(i++);
      if (argument.kind() == Argument::Kind::kAbsent && !parameter.needs_none_spelled()) continue;
      keywords.push_back({parameter.name, convert(name, argument)});
    }
    ops::Argument result = builder().call(name, {}, keywords);
    is_scalar_.resize(builder_.size(), ops::is_number(result));
    sites_.resize(builder_.size(), site);
    return result;
  } catch (const Error& error) {
    throw Error(fmt::format("{}\n  at {}", error.what(), site_text(site)));
  }

  Function finish(std::span<const Expr> results) {
    std::vector<ops::Argument> outputs;
    for (const Expr& result : results) outputs.push_back(argument_of(result));
    std::vector<int> kept;
    auto definition = runtime::Definition::intern(std::move(builder()).finish(outputs, &kept));
    std::vector<Site> sites;
    for (const int node : kept) sites.push_back(node < std::ssize(sites_) ? sites_[node] : Site{});
    return FunctionAccess::make(std::move(definition), source_of(std::move(sites)));
  }

 private:
  ops::Argument convert(std::string_view name, const Argument& argument) const {
    if (argument.kind() == Argument::Kind::kExpr) return argument_of(argument.as<Expr>());
    if (argument.kind() == Argument::Kind::kIndexExprs) return indices_of(name, argument.as<ExprIndexList>());
    if (argument.kind() != Argument::Kind::kExprs) return literal_of(argument);
    const auto& list = argument.as<ExprList>();
    std::vector<Expr> exprs(list.size(), 0);
    list.copy_to(exprs.data());
    ops::RefList tensors;
    for (const Expr& expr : exprs) tensors.push_back(item_of(name, expr));
    return tensors;
  }

  ops::OptionalRefList indices_of(std::string_view name, const ExprIndexList& list) const {
    require_few_indices(name, list.size());
    std::vector<std::optional<Expr>> exprs(list.size());
    list.copy_to(exprs.data());
    ops::OptionalRefList indices;
    for (const std::optional<Expr>& expr : exprs)
      indices.push_back(expr ? std::optional(item_of(name, *expr)) : std::nullopt);
    return indices;
  }

  ops::Ref item_of(std::string_view name, const Expr& expr) const {
    const ops::Argument item = argument_of(expr);
    if (!ops::is_tensor(item)) refuse_number_in_list(name);
    return std::get<ops::Ref>(item);
  }

  ops::Argument argument_of(const Expr& expr) const {
    if (const Scalar* number = ExprAccess::number(expr)) return *number;
    if (ExprAccess::trace(expr) != id_) throw Error("this Expr belongs to another call of fuse()");
    return ops::Ref{ExprAccess::node(expr), is_scalar_[ExprAccess::node(expr)]};
  }

  graph::GraphBuilder& builder() {
    if (!std::exchange(has_inputs_, true)) {
      for (std::size_t i = 0; i < is_scalar_.size(); ++i)
        builder_.input(fmt::format("x{}", i), is_scalar_[i]);
    }
    return builder_;
  }

  static inline thread_local Recording* innermost = nullptr;
  static inline std::atomic<std::uint64_t> last_id = 0;

  std::uint64_t id_ = ++last_id;
  Recording* outer_ = innermost;
  // For each node.
  std::vector<bool> is_scalar_;
  std::vector<Site> sites_;
  bool has_inputs_ = false;
  graph::GraphBuilder builder_;
};

detail::Trace::Trace(Integer parameter_count)
    : recording_(std::make_unique<Recording>(checked_parameter_count(parameter_count))) {}
detail::Trace::~Trace() = default;
std::vector<Expr> detail::Trace::parameters() const { return recording_->parameters(); }
Function detail::Trace::finish(std::span<const Expr> results) { return recording_->finish(results); }

using detail::Traced;

Expr Traced::apply(std::string_view name, std::initializer_list<Argument> arguments, Site site) {
  Trace::Recording& recording = Trace::Recording::current();
  return recording.expr(std::get<ops::Ref>(recording.apply(name, arguments, site)).node);
}
std::pair<Expr, Expr> Traced::apply_pair(std::string_view name, std::initializer_list<Argument> arguments,
                                         Site site) {
  Trace::Recording& recording = Trace::Recording::current();
  const auto results = std::get<ops::RefList>(recording.apply(name, arguments, site));
  return {recording.expr(results.at(0).node), recording.expr(results.at(1).node)};
}
Expr Traced::apply(std::string_view name, const Term& a) { return apply(name, {a.value}, a.site); }
Expr Traced::apply(std::string_view name, const Term& a, const Term& b) {
  return apply(name, {a.value, b.value}, b.site);
}
Expr& Traced::update(std::string_view name, Expr& a, const Term& b) { return a = apply(name, a, b); }

Expr Expr::zeros(const Dims& shape, DType dtype, Site site) {
  return Traced::apply("zeros", {shape, dtype}, site);
}
Expr Expr::ones(const Dims& shape, DType dtype, Site site) {
  return Traced::apply("ones", {shape, dtype}, site);
}
Expr Expr::full(const Dims& shape, const Expr& value, std::optional<DType> dtype, Site site) {
  return Traced::apply("full", {shape, value, dtype}, site);
}
Expr Expr::arange(Scalar start, Scalar end, Scalar step, std::optional<DType> dtype, Site site) {
  return Traced::apply("arange", {Expr(end), dtype, Expr(start), Expr(step)},
                       site);  // as merged_parameters has them
}

Expr Expr::mT(Site site) const { return Traced::apply("mT", {*this}, site); }
Expr Expr::permute(const Dims& dims, Site site) const {
  return Traced::apply("permute", {*this, dims}, site);
}
Expr Expr::unsqueeze(Integer dim, Site site) const { return Traced::apply("unsqueeze", {*this, dim}, site); }
Expr Expr::broadcast_to(const Dims& size, Site site) const {
  return Traced::apply("broadcast_to", {*this, size}, site);
}
Expr Expr::transpose(Integer dim0, Integer dim1, Site site) const {
  return Traced::apply("transpose", {*this, dim0, dim1}, site);
}
Expr Expr::reshape(const Dims& shape, Site site) const {
  return Traced::apply("reshape", {*this, shape}, site);
}
Expr Expr::squeeze(Integer dim, Site site) const { return Traced::apply("squeeze", {*this, dim}, site); }
Expr Expr::select(Integer dim, Integer index, Site site) const {
  return Traced::apply("select", {*this, dim, index}, site);
}
Expr Expr::operator[](detail::Subscript i) const {
  return i.tensor != nullptr ? index({*i.tensor}, i.site) : select(0, i.value, i.site);
}
Expr Expr::slice(Integer dim, std::optional<Integer> start, std::optional<Integer> end, Integer step,
                 Site site) const {
  return Traced::apply("slice", {*this, dim, start, end, step}, site);
}

ScalarExpr::ScalarExpr(const Expr& parameter) : Expr(parameter) {
  detail::Trace::Recording::current().require_scalar(parameter);
}

}  // namespace shapejit
