/* Loads the library at run time, as a plug-in host does, and runs kernels for a range of sizes on a new
 * thread. It stands in for the C library's allocator, mappings and locks, and fails if that thread uses any
 * of them. */
#define _GNU_SOURCE
#include <shapejit/shapejit.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/types.h>

static _Thread_local int is_watched;
static int uses;

#define NEXT(name) ((__typeof__(name)*)dlsym(RTLD_NEXT, #name))
/* NOLINTBEGIN(readability-identifier-naming): the C library's own */
void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);
/* NOLINTEND(readability-identifier-naming) */

static void note_use(void) {
  if (is_watched) ++uses;
}
void* malloc(size_t bytes) { return note_use(), __libc_malloc(bytes); }
void* calloc(size_t count, size_t bytes) { return note_use(), __libc_calloc(count, bytes); }
void* aligned_alloc(size_t alignment, size_t bytes) { return note_use(), __libc_memalign(alignment, bytes); }
void* mmap(void* address, size_t bytes, int protection, int flags, int file, off_t offset) {
  return note_use(), NEXT(mmap)(address, bytes, protection, flags, file, offset);
}
int pthread_mutex_lock(pthread_mutex_t* mutex) { return note_use(), NEXT(pthread_mutex_lock)(mutex); }

enum { kMostRows = 200, kWidth = 256 };
static float x[kMostRows][kWidth], w[kWidth][kWidth], y[kMostRows][kWidth];
static int64_t rows_shape[] = {0, kWidth}, w_shape[] = {kWidth, kWidth};

static void* library;
#define LOADED(name) ((__typeof__(name)*)dlsym(library, #name))
static sj_kernel_range* range;
static size_t workspace_bytes;

static void resize(void* shape, const int64_t* sizes) { *(int64_t*)shape = sizes[0]; }

static void run_in_turn(void* pool, int tasks, void (*task)(void*, int), void* job) {
  (void)pool;
  for (int i = 0; i < tasks; ++i) task(job, i);
}

/* Gives a complaint, or null. */
static void* run_every_size(void* workspace) {
  __typeof__(sj_kernel_at)* const kernel_at = LOADED(sj_kernel_at);
  __typeof__(sj_run_in_workspace)* const run_in_workspace = LOADED(sj_run_in_workspace);
  __typeof__(sj_run)* const run = LOADED(sj_run);
  void* const data[] = {x, w, y};
  const sj_kernel* kernel = NULL;
  is_watched = 1;
  for (int64_t rows = 1; rows <= kMostRows; ++rows) {
    if (kernel_at(range, &rows, &kernel) != 0 ||
        run_in_workspace(kernel, data, workspace, workspace_bytes) != 0)
      return "a run was refused";
    if (y[rows - 1][kWidth - 1] != kWidth * kWidth || (rows < kMostRows && y[rows][0] != 0))
      return "a result is wrong";
  }
  if (uses != 0) return "a run in a workspace allocated, mapped or locked";
  if (run(kernel, data) != 0 || uses == 0) return "the watch misses what a run without a workspace does";
  if (run_in_workspace(kernel, data, workspace, 100) == 0) return "too small a workspace was taken";
  return NULL;
}

int main(int argc, char** argv) {
  if (argc != 2 || (library = dlopen(argv[1], RTLD_NOW)) == NULL) return 1;
  if (LOADED(sj_instruction_set)()[0] == 'n') return 77; /* the interpreter allocates */
  for (int i = 0; i < kWidth * kWidth; ++i)
    x[i / kWidth % kMostRows][i % kWidth] = w[i / kWidth][i % kWidth] = 1;

  const sj_device cpu = {SJ_DEVICE_CPU, 0};
  const sj_dtype f32 = {SJ_FLOAT, 32, 1};
  const sj_tensor inputs[] = {{NULL, cpu, 2, f32, rows_shape, NULL, 0},
                              {NULL, cpu, 2, f32, w_shape, NULL, 0}};
  const sj_size_range sizes = {1, kMostRows, 0};
  sj_function* function = NULL;
  if (LOADED(sj_parse)("(x, w) -> linear(relu(x @ w), w)", &function) != 0 ||
      LOADED(sj_specialize_range)(function, inputs, 2, inputs, 1, &sizes, 1, resize, rows_shape, &range) !=
          0 ||
      LOADED(sj_range_workspace_bytes)(range, 1, &workspace_bytes) != 0) {
    puts(LOADED(sj_last_error)());
    return 1;
  }

  const sj_threads pool = {2, run_in_turn, NULL}; /* which is not the new thread's */
  if (LOADED(sj_set_threads)(&pool, NULL) != 0) return 1;

  pthread_t thread;
  void* complaint = NULL;
  pthread_create(&thread, NULL, run_every_size, malloc(workspace_bytes));
  pthread_join(thread, &complaint);
  LOADED(sj_kernel_range_release)(range);
  if (complaint != NULL) puts(complaint);
  return complaint != NULL;
}
