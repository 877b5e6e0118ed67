// Uses oneDNN's C interface: the C++ one rebuilds its argument list on every call.

#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>

#include <array>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "harness/batch_loops.hpp"
#include "harness/matmul.hpp"
#include "harness/program.hpp"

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

std::shared_ptr<dnnl_memory_desc> describe(const Matmul& problem, const Matrices& matrices) {
  const dnnl_dims_t shape{problem.batch, matrices.rows, matrices.columns};
  const dnnl_dims_t strides{matrices.batch_stride(), matrices.row_stride(), matrices.column_stride()};
  const int skipped = problem.batch == 1 ? 1 : 0;
  return own(dnnl_memory_desc_create_with_strides, dnnl_memory_desc_destroy, 3 - skipped, shape + skipped,
             problem.dtype == DType::kBF16 ? dnnl_bf16 : dnnl_f32, strides + skipped);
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
    const char* implementation = nullptr;
    require(
        dnnl_primitive_desc_query(made, dnnl_query_impl_info_str, 0, static_cast<void*>(&implementation)));
    implementation_ = implementation;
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

  void run() const {
    require(dnnl_primitive_execute(primitive_.get(), stream(), static_cast<int>(arguments_.size()),
                                   arguments_.data()));
    require(dnnl_stream_wait(stream()));
  }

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
  if (job[0] != "matmul" && job[0] != "call") return {};
  const MatmulShape shape = parse_matmul(job);
  if (shape.dtype == DType::kF64) return {};  // oneDNN has f64 on GPUs alone.
  const Matmul problem = make_matmul(shape, arena);
  return job[0] == "call" ? call_methods(problem) : matmul_methods(problem);
}

}  // namespace shapejit::bench
