/* A small host for the tests to run under gdb, perf and qemu:
 *   host_program check TEXT TIMES   runs TEXT that often on 64x64 ones, and prints its first and last result
 *   host_program fault TEXT         runs it on a null output */
#include <shapejit/shapejit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kSide = 64, kCount = kSide * kSide, kMostInputs = 16 };

static float ones[kCount], result[kCount];

__attribute__((noinline)) static int run_kernel(const sj_function* function, float* out, long times) {
  int64_t shape[] = {kSide, kSide};
  const size_t inputs = sj_input_count(function);
  sj_tensor tensors[kMostInputs + 1];
  void* data[kMostInputs + 1];
  sj_kernel* kernel = NULL;
  for (size_t i = 0; i <= inputs; ++i) {
    tensors[i] = (sj_tensor){NULL, {SJ_DEVICE_CPU, 0}, 2, {SJ_FLOAT, 32, 1}, shape, NULL, 0};
    data[i] = i < inputs ? ones : out;
  }
  int status = sj_specialize(function, tensors, inputs, &tensors[inputs], 1, &kernel);
  for (long i = 0; i < times && status == 0; ++i) status = sj_run(kernel, data);
  sj_kernel_release(kernel);
  return status;
}

int main(int argc, char** argv) {
  sj_function* function = NULL;
  if (argc < 3) return 2;
  for (int i = 0; i < kCount; ++i) ones[i] = 1;
  if (sj_parse(argv[2], &function) != 0 || run_kernel(function, strcmp(argv[1], "fault") == 0 ? NULL : result,
                                                      argc > 3 ? atol(argv[3]) : 1) != 0) {
    puts(sj_last_error());
    return 1;
  }
  sj_function_release(function);
  printf("%s: %g %g\n", sj_instruction_set(), result[0], result[kCount - 1]);
  return 0;
}
