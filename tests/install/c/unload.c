/* Usage: unload LIBRARY COUNT. Loads the library, makes a call on COUNT elements and unloads it. Then does
 * the same from atexit, with a call that is long enough for threads. */
#include <dlfcn.h>
#include <shapejit/shapejit.h>
#include <stdio.h>
#include <stdlib.h>

enum { kCount = 1 << 22 };

static const char* path;
static float values[kCount];

static void add_one(int64_t count) {
  int (*parse)(const char*, sj_function**);
  int (*call)(const sj_function*, const sj_tensor*, size_t, const sj_tensor*, size_t);
  void (*release)(sj_function*);
  const sj_tensor x = {values, {SJ_DEVICE_CPU, 0}, 1, {SJ_FLOAT, 32, 1}, &count, NULL, 0};
  const float first = values[0], last = values[count - 1];
  sj_function* function;

  void* library = dlopen(path, RTLD_NOW);
  if (library == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    _Exit(1);
  }
  *(void**)&parse = dlsym(library, "sj_parse");
  *(void**)&call = dlsym(library, "sj_call");
  *(void**)&release = dlsym(library, "sj_function_release");
  if (parse("(x) -> x + 1", &function) != 0 || call(function, &x, 1, &x, 1) != 0) _Exit(2);
  if (values[0] != first + 1 || values[count - 1] != last + 1) _Exit(3);
  release(function);
  dlclose(library);
}

static void add_one_more(void) { add_one(kCount); }

int main(int argc, char** argv) {
  if (argc != 3) return 4;
  path = argv[1];
  atexit(add_one_more); /* registered first, so it runs after the library's own exit handlers */
  add_one(atoi(argv[2]));
  return 0;
}
