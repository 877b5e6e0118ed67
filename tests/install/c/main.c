#include <shapejit/shapejit.h>
#include <stdio.h>

static int failed(const char* what) {
  fprintf(stderr, "%s (%s)\n", what, sj_last_error());
  return 1;
}

static int holds(const float* x, float a, float b, float c, float d) {
  return x[0] == a && x[1] == b && x[2] == c && x[3] == d;
}

int main(void) {
  float a[] = {1, 2, 3, 4}, b[] = {0, 1, 1, 0}, c[4];
  int64_t shape[] = {2, 2};
  const sj_device cpu = {SJ_DEVICE_CPU, 0};
  const sj_dtype f32 = {SJ_FLOAT, 32, 1};
  const sj_tensor inputs[] = {{a, cpu, 2, f32, shape, NULL, 0}, {b, cpu, 2, f32, shape, NULL, 0}};
  const sj_tensor output = {c, cpu, 2, f32, shape, NULL, 0};
  void* const swapped[] = {b, a, c};
  sj_function* function;
  sj_kernel* kernel;

  if (sj_parse("(a, b) -> matmul(a", &function) == 0) return failed("bad text was accepted");
  if (sj_parse("(a, b) -> a @ b + 1", &function) != 0) return failed("sj_parse");
  if (sj_call(function, inputs, 2, &output, 1) != 0 || !holds(c, 3, 2, 5, 4)) return failed("sj_call");
  if (sj_specialize(function, inputs, 2, &output, 1, &kernel) != 0) return failed("sj_specialize");
  sj_function_release(function);
  if (sj_run(kernel, swapped) != 0 || !holds(c, 4, 5, 2, 3)) return failed("sj_run");
  sj_kernel_release(kernel);
  return 0;
}
