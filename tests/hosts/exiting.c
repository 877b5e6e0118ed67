/* Usage: exiting [ROUNDS]. Children call the library at each stage of exit, and must end with status 0. */
#include <pthread.h>
#include <shapejit/shapejit.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kCount = 1 << 21, kChildSeconds = 60 };

/* A child does any combination of these. */
enum { kCallsInMain = 1, kCallsAtExit = 2, kLeavesThreadsCalling = 4, kCombinations = 8 };

static int habits;

/* Long enough for threads. */
static void exponentiate(void) {
  float* const values = calloc(kCount, sizeof(float));
  int64_t count = kCount;
  const sj_tensor x = {values, {SJ_DEVICE_CPU, 0}, 1, {SJ_FLOAT, 32, 1}, &count, NULL, 0};
  sj_function* function = NULL;
  if (sj_parse("(x) -> exp(x)", &function) != 0 || sj_call(function, &x, 1, &x, 1) != 0) _exit(2);
  if (values[0] != 1 || values[kCount - 1] != 1) _exit(3);
  sj_function_release(function);
  free(values);
}

static void* call_once(void* unused) {
  exponentiate();
  return unused;
}

/* Each call is a new thread's first, which is when a thread attaches to the pool. */
static void call_in_new_thread(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, call_once, NULL) != 0 || pthread_join(thread, NULL) != 0) _exit(4);
}

static void* keep_calling(void* unused) {
  for (;;) {
    exponentiate();
    call_in_new_thread();
  }
  return unused;
}

static void call_at_exit(void) {
  if (!(habits & kCallsAtExit)) return;
  exponentiate();
  call_in_new_thread();
}

static void call_last(int status, void* unused) {
  (void)status, (void)unused;
  call_at_exit();
  if (habits & kLeavesThreadsCalling) usleep(20000);
}

/* This runs before any library's initializers, so its handler runs after all their destructors. Unlike those
 * of atexit, it belongs to no library. */
static void register_first(void) { on_exit(call_last, NULL); }
__attribute__((section(".preinit_array"), used)) static void (*const kRegisterFirst)(void) = register_first;

__attribute__((destructor)) static void call_from_destructor(void) { call_at_exit(); }

static void live_and_exit(void) {
  pthread_t thread;
  alarm(kChildSeconds);
  if (habits & kCallsInMain) exponentiate();
  if ((habits & kLeavesThreadsCalling) && pthread_create(&thread, NULL, keep_calling, NULL) != 0) _exit(4);
  exit(0);
}

/* With `is_early`, a child also calls from a handler that runs before the libraries' own. */
static int child_succeeds(int its_habits, int is_early) {
  int status = -1;
  if (fork() == 0) {
    habits = its_habits;
    if (is_early) atexit(call_at_exit);
    live_and_exit();
  }
  wait(&status);
  if (status != 0) fprintf(stderr, "habits %d, early %d: wait status %d\n", its_habits, is_early, status);
  return status == 0;
}

int main(int argc, char** argv) {
  int failures = 0;
  for (int rounds = argc > 1 ? atoi(argv[1]) : 1; rounds > 0; --rounds) {
    for (int each = 1; each < kCombinations; ++each) {
      failures += !child_succeeds(each, 0);
      if (each & kCallsAtExit) failures += !child_succeeds(each, 1);
    }
  }
  return failures != 0;
}
