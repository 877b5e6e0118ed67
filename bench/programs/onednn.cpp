// Uses oneDNN's C interface: the C++ one rebuilds its argument list on every call.

#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/batch_loops.hpp"
#include "harness/matmul.hpp"
#include "harness/program.hpp"
#include "programs/tensor_field.hpp"

namespace shapejit::bench {
namespace {

void require(dnnl_status_t status) {
  if (status != dnnl_success) throw std::runtime_error(std::string("oneDNN: ") + dnnl_status2str(status));
}

/// Owns the object that `create` makes from `arguments`.
template <class T, class Create, class... Arguments>
std::shared_ptr<T> own(Create create, dnnl_status_t (*destroy)(T*), Arguments... arguments) {
  T* object = nullptr;
  require(create(&object, arguments...));
  return {object, destroy};
}

dnnl_engine_t engine() {
  static const auto kEngine = own(dnnl_engine_create, dnnl_engine_destroy, dnnl_cpu, std::size_t{0});
  return kEngine.get();
}

dnnl_stream_t stream() {
  static const auto kStream =
      own(dnnl_stream_create, dnnl_stream_destroy, engine(), dnnl_stream_default_flags);
  return kStream.get();
}

void execute(dnnl_primitive_t primitive, std::span<const dnnl_exec_arg_t> arguments) {
  require(dnnl_primitive_execute(primitive, stream(), static_cast<int>(arguments.size()), arguments.data()));
  require(dnnl_stream_wait(stream()));
}

std::shared_ptr<dnnl_memory_desc> describe(const Matmul& problem, const Matrices& matrices) {
  const dnnl_dims_t shape{problem.batch, matrices.rows, matrices.columns};
  const dnnl_dims_t strides{matrices.batch_stride(), matrices.row_stride(), matrices.column_stride()};
  const int skipped = problem.batch == 1 ? 1 : 0;
  return own(dnnl_memory_desc_create_with_strides, dnnl_memory_desc_destroy, 3 - skipped, shape + skipped,
             problem.dtype == DType::kBF16 ? dnnl_bf16 : dnnl_f32, strides + skipped);
}

std::string implementation_of(const_dnnl_primitive_desc_t description) {
  const char* name = nullptr;
  require(dnnl_primitive_desc_query(description, dnnl_query_impl_info_str, 0, static_cast<void*>(&name)));
  return name;
}

/// A matmul primitive, or nothing where oneDNN has only its reference loop.
class Primitive {
 public:
  Primitive() = default;

  explicit Primitive(const Matmul& problem)
      : layouts_{describe(problem, problem.a), describe(problem, problem.b), describe(problem, problem.c)} {
    dnnl_primitive_desc_t made = nullptr;
    const dnnl_status_t status = dnnl_matmul_primitive_desc_create(
        &made, engine(), layouts_[0].get(), layouts_[1].get(), nullptr, layouts_[2].get(), nullptr);
    if (status == dnnl_unimplemented) return;
    require(status);
    const std::shared_ptr<dnnl_primitive_desc> description(made, dnnl_primitive_desc_destroy);
    implementation_ = implementation_of(made);
    if (!implementation_.starts_with("ref"))
      primitive_ = own(dnnl_primitive_create, dnnl_primitive_destroy, made);
  }

  bool exists() const { return primitive_ != nullptr; }
  const std::string& implementation() const { return implementation_; }

  Primitive& bind(const Matmul& problem) {
    const std::array data{problem.a.data, problem.b.data, problem.c.data};
    for (std::size_t i = 0; i < data.size(); ++i) {
      memories_[i] = own(dnnl_memory_create, dnnl_memory_destroy, layouts_[i].get(), engine(), data[i]);
      arguments_[i].memory = memories_[i].get();
    }
    return *this;
  }

  void run() const { execute(primitive_.get(), arguments_); }

 private:
  std::array<std::shared_ptr<dnnl_memory_desc>, 3> layouts_;
  std::array<std::shared_ptr<dnnl_memory>, 3> memories_;
  std::array<dnnl_exec_arg_t, 3> arguments_{
      {{DNNL_ARG_SRC, nullptr}, {DNNL_ARG_WEIGHTS, nullptr}, {DNNL_ARG_DST, nullptr}}};
  std::shared_ptr<dnnl_primitive> primitive_;
  std::string implementation_;
};

void add_sgemm(Methods& methods, const Matmul& problem) {
  const auto body = [p = problem](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      dnnl_sgemm(p.transposed_a ? 'T' : 'N', p.transposed_b ? 'T' : 'N', p.m, p.n, p.k, 1, p.a.at<float>(i),
                 p.a.leading_dimension, p.b.at<float>(i), p.b.leading_dimension, 0, p.c.at<float>(i),
                 p.c.leading_dimension);
    }
  };
  add_batch_loops(methods, "sgemm", problem.batch, body, problem.verify);
}

Methods matmul_methods(const Matmul& problem) {
  Methods methods;
  if (Primitive primitive(problem); primitive.exists()) {
    primitive.bind(problem);
    methods.push_back(make_method(primitive.implementation(), [=] { primitive.run(); }, problem.verify));
  }
  if (problem.dtype == DType::kF32) add_sgemm(methods, problem);
  return methods;
}

Methods call_methods(const Matmul& problem) {
  Primitive primitive(problem);
  primitive.bind(problem);
  return {make_method(
              "handle", [=] { primitive.run(); }, problem.verify),
          make_method("lookup", [=] { Primitive(problem).bind(problem).run(); }, problem.verify)};
}

Methods new_shape_methods(Arena& arena) {
  const auto latest = std::make_shared<Primitive>();
  const auto create = [latest](const Matmul& problem) { *latest = Primitive(problem); };
  const auto run = [latest](const Matmul& problem) { latest->bind(problem).run(); };
  const auto create_and_run = [=](const Matmul& problem) {
    create(problem);
    run(problem);
  };
  return {on_new_shapes("first-result", arena, create_and_run), on_new_shapes("create", arena, create, run)};
}

using Layout = std::shared_ptr<dnnl_memory_desc>;
using Memory = std::shared_ptr<dnnl_memory>;

Memory memory_in(const_dnnl_memory_desc_t layout, void* data = DNNL_MEMORY_ALLOCATE) {
  return own(dnnl_memory_create, dnnl_memory_destroy, layout, engine(), data);
}

const_dnnl_memory_desc_t layout_of(const Memory& memory) {
  const_dnnl_memory_desc_t layout = nullptr;
  require(dnnl_memory_get_memory_desc(memory.get(), &layout));
  return layout;
}

/// An f32 tensor that the driver has placed.
struct PlacedTensor {
  PlacedTensor(const std::string& field, const Arena& arena) {
    const TensorField tensor = parse_tensor(field);
    data = arena.at(tensor.address);
    rank = static_cast<int>(tensor.layout.rank());
    std::ranges::copy(tensor.layout.shape(), shape);
    std::ranges::copy(tensor.layout.strides(), strides);
  }

  /// oneDNN takes a grouped weight with the groups as a dimension of their own.
  void split_first_dimension(std::int64_t groups) {
    ++rank;
    std::shift_right(shape, shape + rank, 1);
    std::shift_right(strides, strides + rank, 1);
    shape[0] = groups;
    shape[1] /= groups;
    strides[0] = shape[1] * strides[1];
  }

  Layout given_layout() const {
    return own(dnnl_memory_desc_create_with_strides, dnnl_memory_desc_destroy, rank, shape, dnnl_f32,
               strides);
  }

  /// Leaves the choice to the primitive.
  Layout any_layout() const {
    return own(dnnl_memory_desc_create_with_tag, dnnl_memory_desc_destroy, rank, shape, dnnl_f32,
               dnnl_format_tag_any);
  }

  Memory memory() const { return memory_in(given_layout().get(), data); }

  std::byte* data;
  int rank = 0;
  dnnl_dims_t shape{};
  dnnl_dims_t strides{};
};

/// A primitive with its arguments.
class Step {
 public:
  Step(dnnl_primitive_desc_t description, const std::vector<std::pair<int, Memory>>& arguments)
      : primitive_(own(dnnl_primitive_create, dnnl_primitive_destroy, description)) {
    for (const auto& [role, memory] : arguments) {
      memories_.push_back(memory);
      arguments_.push_back({role, memory.get()});
    }
  }

  void run() const { execute(primitive_.get(), arguments_); }

 private:
  std::shared_ptr<dnnl_primitive> primitive_;
  std::vector<Memory> memories_;
  std::vector<dnnl_exec_arg_t> arguments_;
};

Step reorder(const Memory& from, const Memory& to) {
  const auto description = own(dnnl_reorder_primitive_desc_create, dnnl_primitive_desc_destroy,
                               layout_of(from), engine(), layout_of(to), engine(), nullptr);
  return {description.get(), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}};
}

/// After its kind and its text, the job has conv2d's arguments and then the output.
struct Convolution {
  Convolution(const Job& job, const Arena& arena)
      : source(job.at(2), arena),
        weight(job.at(3), arena),
        bias(job.at(4), arena),
        destination(job.at(9), arena) {
    const auto integer = [&](std::size_t field) {
      return std::stoll(job[field].substr(job[field].find(' ')));
    };
    std::ranges::fill(strides, integer(5));
    std::ranges::fill(padding, integer(6));
    std::ranges::fill(gaps, integer(7) - 1);
    if (const std::int64_t groups = integer(8); groups > 1) weight.split_first_dimension(groups);
  }

  PlacedTensor source;
  PlacedTensor weight;
  PlacedTensor bias;
  PlacedTensor destination;
  dnnl_dims_t strides;
  dnnl_dims_t padding;
  dnnl_dims_t gaps;  // between taps, which is how oneDNN counts dilation
};

/// The direct algorithm, with the weight reordered beforehand. If the primitive works in other layouts than
/// the job's, each call reorders the source and the destination. Nothing, where oneDNN has only its reference
/// loop.
std::optional<Method> convolution_method(const Convolution& problem, const Layout& source_layout,
                                         const Layout& destination_layout) {
  const auto description =
      own(dnnl_convolution_forward_primitive_desc_create, dnnl_primitive_desc_destroy, engine(),
          dnnl_forward_inference, dnnl_convolution_direct, source_layout.get(),
          problem.weight.any_layout().get(), problem.bias.given_layout().get(), destination_layout.get(),
          problem.strides, problem.gaps, problem.padding, problem.padding, nullptr);
  std::string name = implementation_of(description.get());
  if (name.starts_with("ref")) return std::nullopt;

  const auto as_chosen = [&](const Memory& given, dnnl_query_t role) {
    const const_dnnl_memory_desc_t chosen = dnnl_primitive_desc_query_md(description.get(), role, 0);
    return dnnl_memory_desc_equal(chosen, layout_of(given)) != 0 ? given : memory_in(chosen);
  };
  const Memory given_source = problem.source.memory();
  const Memory given_destination = problem.destination.memory();
  const Memory source = as_chosen(given_source, dnnl_query_src_md);
  const Memory destination = as_chosen(given_destination, dnnl_query_dst_md);
  const Memory weight = memory_in(dnnl_primitive_desc_query_md(description.get(), dnnl_query_weights_md, 0));
  reorder(problem.weight.memory(), weight).run();

  std::vector<Step> steps;
  if (source != given_source) steps.push_back(reorder(given_source, source));
  steps.push_back({description.get(),
                   {{DNNL_ARG_SRC, source},
                    {DNNL_ARG_WEIGHTS, weight},
                    {DNNL_ARG_BIAS, problem.bias.memory()},
                    {DNNL_ARG_DST, destination}}});
  if (destination != given_destination) steps.push_back(reorder(destination, given_destination));
  if (steps.size() > 1) name += " with reorders";
  const auto run = [steps] {
    for (const Step& step : steps) step.run();
  };
  return make_method(name, run, [] {});  // The driver has the answer judged.
}

/// In the job's layouts, and in those that oneDNN prefers.
Methods convolution_methods(const Convolution& problem) {
  const PlacedTensor& source = problem.source;
  const PlacedTensor& destination = problem.destination;
  const auto given = convolution_method(problem, source.given_layout(), destination.given_layout());
  const auto preferred = convolution_method(problem, source.any_layout(), destination.any_layout());
  Methods methods;
  if (given) methods.push_back(*given);
  if (preferred && (!given || preferred->name != given->name)) methods.push_back(*preferred);
  return methods;
}

}  // namespace

std::string describe_library() {
  const dnnl_version_t& version = *dnnl_version();
  std::string_view isa = dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa());
  if (constexpr std::string_view kPrefix = "cpu_isa_"; isa.starts_with(kPrefix))
    isa.remove_prefix(kPrefix.size());
  return std::to_string(version.major) + "." + std::to_string(version.minor) + "." +
         std::to_string(version.patch) + " (" + std::string(isa) + ")";
}

Methods prepare(const Job& job, Arena& arena) {
  if (job.at(0) == "new-shapes") return new_shape_methods(arena);
  if (job[0] == "convolution") return convolution_methods(Convolution(job, arena));
  if (job[0] != "matmul" && job[0] != "call") return {};
  const MatmulShape shape = parse_matmul(job);
  if (shape.dtype == DType::kF64) return {};  // oneDNN has f64 on GPUs alone.
  const Matmul problem = make_matmul(shape, arena);
  return job[0] == "call" ? call_methods(problem) : matmul_methods(problem);
}

}  // namespace shapejit::bench
