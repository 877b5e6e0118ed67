/* Forks over and over while another thread makes the process's first call. Every child must be able to call.
 */
#include <pthread.h>
#include <shapejit/shapejit.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kChildSeconds = 30, kPauseMicroseconds = 20, kMostChildren = 300 };

static _Thread_local int is_slow;
static atomic_int has_begun, has_ended;

/* Stretches the first call, so that forks land inside whatever it sets up. */
void* __libc_malloc(size_t size); /* NOLINT(bugprone-reserved-identifier,readability-identifier-naming) */
void* malloc(size_t size) {
  if (is_slow) {
    has_begun = 1;
    usleep(kPauseMicroseconds);
  }
  return __libc_malloc(size);
}

static int adds_one(void) {
  float x = 1;
  const sj_tensor tensor = {&x, {SJ_DEVICE_CPU, 0}, 0, {SJ_FLOAT, 32, 1}, NULL, NULL, 0};
  sj_function* function = NULL;
  return sj_parse("(x) -> x + 1", &function) == 0 && sj_call(function, &tensor, 1, &tensor, 1) == 0 && x == 2;
}

static void* call_slowly(void* works) {
  is_slow = 1;
  *(int*)works = adds_one();
  has_begun = has_ended = 1;
  return NULL;
}

int main(void) {
  pthread_t thread;
  int works = 0;
  if (pthread_create(&thread, NULL, call_slowly, &works) != 0) return 1;
  while (!has_begun) usleep(kPauseMicroseconds);
  for (int children = 0; children < kMostChildren && !has_ended; ++children) {
    if (fork() != 0) continue;
    alarm(kChildSeconds);
    _exit(!adds_one());
  }
  pthread_join(thread, NULL);
  for (int status = 0; wait(&status) > 0;) works &= status == 0;
  return !works;
}
