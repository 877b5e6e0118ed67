#pragma once

#include <pthread.h>

#include <memory>
#include <new>

namespace shapejit::runtime {

// One T for each thread, made on first use and destroyed when the thread ends.
// A plain thread_local T would be gone before atexit handlers and other threads' destructors call us.
template <class T>
class PerThread {
 public:
  static T& get() { return instance_ != nullptr ? *instance_ : create(); }

 private:
  [[gnu::noinline]] static T& create() {
    static const pthread_key_t key = [] {
      pthread_key_t created{};
      if (pthread_key_create(&created, destroy) != 0) throw std::bad_alloc();
      return created;
    }();
    auto owned = std::make_unique<T>();
    if (pthread_setspecific(key, owned.get()) != 0) throw std::bad_alloc();
    instance_ = owned.release();
    return *instance_;
  }

  static void destroy(void* instance) {
    instance_ = nullptr;
    delete static_cast<T*>(instance);
  }

  static inline constinit thread_local T* instance_ = nullptr;
};

}  // namespace shapejit::runtime
