/* The C interface. Any thread may call any function at any time.
 * A function that returns int gives 0 on success. Otherwise sj_last_error() says why it failed. */
#ifndef SHAPEJIT_SHAPEJIT_H
#define SHAPEJIT_SHAPEJIT_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this header is C99 */

#include <shapejit/export.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SJ_MAX_RANK = 32 };
enum { SJ_DEVICE_CPU = 1 };
enum { SJ_INT = 0, SJ_UINT = 1, SJ_FLOAT = 2, SJ_BFLOAT = 4, SJ_BOOL = 6 };

typedef struct sj_device {
  int32_t device_type; /* SJ_DEVICE_CPU */
  int32_t device_id;   /* ignored */
} sj_device;

/* f32 is {SJ_FLOAT, 32, 1}, and bool is {SJ_BOOL, 8, 1}. */
typedef struct sj_dtype {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
} sj_dtype;

/* Laid out as DLPack's DLTensor. A run-time scalar is a rank-0 bool, i64, u64 or f64. */
typedef struct sj_tensor {
  void* data;
  sj_device device;
  int32_t ndim;
  sj_dtype dtype;
  int64_t* shape;
  int64_t* strides;     /* in elements; NULL means row-major */
  uint64_t byte_offset; /* from data to the first element */
} sj_tensor;

typedef struct sj_function sj_function;
typedef struct sj_kernel sj_kernel;
typedef struct sj_kernel_range sj_kernel_range;
typedef struct sj_packed sj_packed;

/* Makes a function from the text form, such as "(x, b) -> gelu(x + b)". */
SHAPEJIT_API int sj_parse(const char* text, sj_function** function);
/* Reads a model that shapejit.torch.save wrote. The function holds the weights, and takes only the model's
 * own inputs. Its kernels keep the weights alive too. */
SHAPEJIT_API int sj_load(const char* path, sj_function** function);
SHAPEJIT_API void sj_function_release(sj_function* function);
SHAPEJIT_API size_t sj_input_count(const sj_function* function);
SHAPEJIT_API size_t sj_output_count(const sj_function* function);

/* Describes the results: sets each output's device, ndim and dtype, and fills its shape, and its strides
 * unless they are NULL. Both need room for SJ_MAX_RANK values. No data pointer is read or changed. */
SHAPEJIT_API int sj_infer(const sj_function* function, const sj_tensor* inputs, size_t n_inputs,
                          sj_tensor* outputs, size_t n_outputs);

/* Writes the results, as if any input that they overlap had been copied first.
 * A refused call has written nothing, unless it computed an index that is out of range. */
SHAPEJIT_API int sj_call(const sj_function* function, const sj_tensor* inputs, size_t n_inputs,
                         const sj_tensor* outputs, size_t n_outputs);

/* Compiles for these dtypes, shapes and strides; data pointers are ignored.
 * The kernel outlives the function and the cache. */
SHAPEJIT_API int sj_specialize(const sj_function* function, const sj_tensor* inputs, size_t n_inputs,
                               const sj_tensor* outputs, size_t n_outputs, sj_kernel** kernel);
SHAPEJIT_API void sj_kernel_release(sj_kernel* kernel);

/* Takes the address of each tensor's first element: inputs, then outputs. They are not checked.
 * An output may be the very same elements as an input that is used only elementwise, which includes a
 * matmul's addend; it must overlap nothing in any other way. */
SHAPEJIT_API int sj_run(const sj_kernel* kernel, void* const* data);

/* The memory that a run needs beside its operands, if it may use so many threads. It also finishes any
 * compiling that a run might need. */
SHAPEJIT_API int sj_workspace_bytes(const sj_kernel* kernel, int threads, size_t* bytes);

/* As sj_run, with no allocation, mapping or lock, in a workspace of any alignment that no other run is using.
 * One of less than sj_workspace_bytes for one thread is refused. It stays on the calling thread, unless
 * sj_set_threads gave it the host's pool and the workspace has room for more. */
SHAPEJIT_API int sj_run_in_workspace(const sj_kernel* kernel, void* const* data, void* workspace,
                                     size_t bytes);

/* The sizes first, first + step and so on, up to and including last. */
typedef struct sj_size_range {
  int64_t first;
  int64_t last;
  int64_t step; /* 0 means 1 */
} sj_size_range;

/* Compiles for every size of one range, or every pair from two, so that none stalls later. Before each, it
 * calls resize(context, sizes), which sets the shapes and strides that the inputs and outputs point to. */
SHAPEJIT_API int sj_specialize_range(const sj_function* function, const sj_tensor* inputs, size_t n_inputs,
                                     const sj_tensor* outputs, size_t n_outputs, const sj_size_range* ranges,
                                     size_t n_ranges, void (*resize)(void* context, const int64_t* sizes),
                                     void* context, sj_kernel_range** range);
SHAPEJIT_API void sj_kernel_range_release(sj_kernel_range* range);

/* Looks up the kernel for a size from each range, with no allocation or lock. It lasts until `range` is
 * released, and is not released itself. */
SHAPEJIT_API int sj_kernel_at(const sj_kernel_range* range, const int64_t* sizes, const sj_kernel** kernel);

/* The largest sj_workspace_bytes among its kernels. */
SHAPEJIT_API int sj_range_workspace_bytes(const sj_kernel_range* range, int threads, size_t* bytes);

/* Runs `count` times, the i-th on data[0][i], data[1][i] and so on: one array for each tensor.
 * Entries that share an output address run in order, so they can accumulate into it. The others run in any
 * order, perhaps in parallel, so they must not read or write each other's outputs. */
SHAPEJIT_API int sj_run_batch(const sj_kernel* kernel, void* const* const* data, size_t count);

/* Copies a constant matrix, or a batch of them, into the order in which matmul reads it. Products are to sum
 * along sum_dim, one of its last two dimensions: -2 for w in x @ w, and -1 for w in linear(x, w) or w @ x. */
SHAPEJIT_API int sj_pack(const sj_tensor* factor, int64_t sum_dim, sj_packed** packed);
/* The same for a quantized weight of N rows by K, which then stands for its f32 values in linear(x, w).
 * For a GGUF type such as "q4_K", codes are its blocks as u8 [N, bytes of a row], and scales and zero_points
 * are NULL. "int8" and "int4" take scales. activations is "f32", or "i8" to quantize the other factor too. */
SHAPEJIT_API int sj_pack_quantized(const sj_tensor* codes, const char* format, const sj_tensor* scales,
                                   const sj_tensor* zero_points, const char* activations, sj_packed** packed);
/* Rounds a float weight to "q8_0", "q4_0" or "int8" first. group_size is for int8; 0 gives a scale for each
 * row. To get its values back, call "(w) -> w". */
SHAPEJIT_API int sj_quantize(const sj_tensor* weight, const char* format, const char* activations,
                             int64_t group_size, sj_packed** packed);
/* Packs the weight of conv1d, conv2d or conv3d, for convolutions with so many groups. */
SHAPEJIT_API int sj_pack_filters(const sj_tensor* weight, int64_t groups, sj_packed** packed);
SHAPEJIT_API void sj_packed_release(sj_packed* packed);

/* What stands for the original among any inputs, until `packed` is released. Copy it, but change nothing in
 * it. Its data is the address that sj_run takes. */
SHAPEJIT_API const sj_tensor* sj_packed_tensor(const sj_packed* packed);

/* The call and a line for each stage, then their loops, IR and machine code, for people.
 * The text lasts until this thread calls sj_explain again. */
SHAPEJIT_API int sj_explain(const sj_kernel* kernel, const char** text);

/* The options are "dump", "verbose", "max_isa", "num_threads", "cache_mb", "profile" and "trace". Each starts
 * from the environment variable of its name, such as SHAPEJIT_MAX_ISA, and "" restores its default. A value
 * that was read lasts until this thread calls sj_get_option again. */
SHAPEJIT_API int sj_set_option(const char* name, const char* value);
SHAPEJIT_API int sj_get_option(const char* name, const char** value);

/* The threads that a call may use. All zeros means the caller's TBB arena, which is the default. */
typedef struct sj_threads {
  int count; /* at most this many; 0 sets no cap, and needs a NULL parallel_for */
  /* NULL for TBB. Otherwise it runs task(job, 0) to task(job, tasks - 1), on any threads and in any order,
   * and returns when they have ended. No task waits for one that has not started, so one thread may run
   * them all. */
  void (*parallel_for)(void* pool, int tasks, void (*task)(void* job, int index), void* job);
  void* pool; /* passed to parallel_for */
} sj_threads;

/* Chooses the threads of this thread's later calls; NULL restores the default. `previous`, unless it is NULL,
 * gets what held before. No result depends on the choice, and the option "num_threads" still holds. */
SHAPEJIT_API int sj_set_threads(const sj_threads* threads, sj_threads* previous);

/* What new kernels are made for: "avx512", "avx2", or "none" when they are interpreted. */
SHAPEJIT_API const char* sj_instruction_set(void);

/* The statistics are "cache_hits", "cache_misses", "compilations", "interpreted", "compile_nanoseconds",
 * "evictions", "cache_bytes", "parallel_jobs" and "overlap_copies". */
SHAPEJIT_API int sj_get_statistic(const char* name, int64_t* value);

/* Forgets every cached plan and kernel. Calls in progress and sj_kernels are unaffected. */
SHAPEJIT_API int sj_clear_cache(void);

/* Why this thread's latest failed call failed, or "". It lasts until the thread's next failure. */
SHAPEJIT_API const char* sj_last_error(void);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif /* SHAPEJIT_SHAPEJIT_H */
