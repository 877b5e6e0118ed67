// ggml's mul_mat, with the weights in each type of buffer that can hold them. The extra types repack, and
// only the plain one reaches the tiled kernels, so either may win.

#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpp.h>
#include <ggml-cpu.h>
#include <ggml.h>

#include <cstdint>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "harness/batch_loops.hpp"
#include "harness/program.hpp"
#include "harness/quantized.hpp"

namespace shapejit::bench {
namespace {

ggml_backend_dev_t processor() { return ggml_backend_reg_dev_get(ggml_backend_cpu_reg(), 0); }

std::vector<ggml_backend_buffer_type_t> buffer_types() {
  const auto extra_types = reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(
      ggml_backend_reg_get_proc_address(ggml_backend_cpu_reg(), "ggml_backend_dev_get_extra_bufts"));
  std::vector types{ggml_backend_cpu_buffer_type()};
  for (auto* type = extra_types(processor()); *type != nullptr; ++type) types.push_back(*type);
  return types;
}

ggml_threadpool* lasting_pool() {
  static ggml_threadpool_params settings = ggml_threadpool_params_default(openmp_threads());
  static ggml_threadpool* const pool = ggml_threadpool_new(&settings);
  return pool;
}

/// One graph with a product for each copy of the weight, so that starting it costs as little as in a model.
class Pass {
 public:
  explicit Pass(const QuantizedMatmul& problem) : problem_(problem) {
    const std::size_t tensors = 2 * problem.copies + 1;
    const std::size_t bytes = tensors * ggml_tensor_overhead() + ggml_graph_overhead_custom(tensors, false);
    context_.reset(ggml_init({.mem_size = bytes, .mem_buffer = nullptr, .no_alloc = true}));
    graph_ = ggml_new_graph_custom(context_.get(), tensors, false);
    ggml_tensor* x = ggml_new_tensor_2d(context_.get(), GGML_TYPE_F32, problem.k, problem.m);
    x->data = problem.x;
    const auto type = static_cast<ggml_type>(problem.format.type_id);
    for (std::int64_t copy = 0; copy < problem.copies; ++copy) {
      weights_.push_back(ggml_new_tensor_2d(context_.get(), type, problem.k, problem.n));
      ggml_tensor* y = ggml_mul_mat(context_.get(), weights_.back(), x);
      y->data = problem.y;
      ggml_build_forward_expand(graph_, y);
    }
  }

  /// ggml answers only for a weight that is in a buffer, and an empty one will do.
  bool can_use(ggml_backend_buffer_type_t type) {
    const ggml_backend_buffer_ptr empty(ggml_backend_buft_alloc_buffer(type, 0));
    weights_.front()->buffer = empty.get();
    const bool supported = ggml_backend_dev_supports_op(processor(), ggml_graph_node(graph_, 0));
    weights_.front()->buffer = nullptr;
    return supported;
  }

  /// Fills the weights, and plans the graph.
  void load(ggml_backend_buffer_type_t type) {
    buffer_.reset(ggml_backend_alloc_ctx_tensors_from_buft(context_.get(), type));
    if (!buffer_) throw std::runtime_error("there is no memory for the weights");
    for (ggml_tensor* weight : weights_) ggml_backend_tensor_set(weight, problem_.w, 0, ggml_nbytes(weight));
    plan_ = ggml_graph_plan(graph_, openmp_threads(), lasting_pool());
    work_.reset(ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), plan_.work_size));
    plan_.work_data = static_cast<std::uint8_t*>(ggml_backend_buffer_get_base(work_.get()));
  }

  void run() {
    if (ggml_graph_compute(graph_, &plan_) != GGML_STATUS_SUCCESS)
      throw std::runtime_error("the graph failed");
  }

 private:
  QuantizedMatmul problem_;
  ggml_context_ptr context_;
  ggml_cgraph* graph_ = nullptr;
  std::vector<ggml_tensor*> weights_;
  ggml_backend_buffer_ptr buffer_;
  ggml_backend_buffer_ptr work_;
  ggml_cplan plan_{};
};

/// By default, it reports every weight that it repacks.
void log_only_trouble(ggml_log_level level, const char* text, void* /*context*/) {
  if (level == GGML_LOG_LEVEL_WARN || level == GGML_LOG_LEVEL_ERROR) std::cerr << text;
}

}  // namespace

std::string describe_library() {
  std::string features;
  for (const auto& [name, has] : {std::pair{"avx2", ggml_cpu_has_avx2()},
                                  {"avx_vnni", ggml_cpu_has_avx_vnni()},
                                  {"avx512", ggml_cpu_has_avx512()},
                                  {"avx512_vnni", ggml_cpu_has_avx512_vnni()},
                                  {"amx_int8", ggml_cpu_has_amx_int8()}}) {
    if (has != 0) features += (features.empty() ? "" : ", ") + std::string(name);
  }
  return std::string(ggml_version()) + " (" + (features.empty() ? "no avx2" : features) + ")";
}

Methods prepare(const Job& job, Arena& arena) {
  if (job.at(0) != "quantized") return {};
  ggml_log_set(log_only_trouble, nullptr);
  const QuantizedMatmul problem(job, arena);
  Methods methods;
  for (ggml_backend_buffer_type_t type : buffer_types()) {
    const auto pass = std::make_shared<Pass>(problem);
    if (!pass->can_use(type)) continue;
    pass->load(type);
    methods.push_back(make_method(
        ggml_backend_buft_name(type), [=] { pass->run(); }, [=] { problem.verify(kI8Tolerance); }));
  }
  return methods;
}

}  // namespace shapejit::bench
