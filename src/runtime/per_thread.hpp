#pragma once

#include <pthread.h>

#include <memory>
#include <new>
#include <utility>

#include "ir/lasting.hpp"

namespace shapejit::runtime {

struct ThreadKey {
  explicit ThreadKey(void (*at_thread_exit)(void*)) {
    if (pthread_key_create(&id, at_thread_exit) != 0) throw std::bad_alloc();
  }
  ~ThreadKey() { pthread_key_delete(id); }
  ThreadKey(const ThreadKey&) = delete;
  ThreadKey& operator=(const ThreadKey&) = delete;

  pthread_key_t id{};
};

// One T for each thread, made on first use and destroyed when the thread ends.
// A plain thread_local T would be gone before atexit handlers and other threads' destructors call us.
template <class T>
class PerThread {
 public:
  static T& get() { return instance_ != nullptr ? *instance_ : create(); }

  // While this lives the thread's T is out of reach, and get() gives a passing one.
  class SetAside {
   public:
    SetAside() : kept_(std::exchange(instance_, nullptr)) {}
    ~SetAside() {
      if (instance_ != nullptr) {
        destroy(instance_);
        pthread_setspecific(key(), kept_);
      }
      instance_ = kept_;
    }
    SetAside(const SetAside&) = delete;
    SetAside& operator=(const SetAside&) = delete;

   private:
    T* kept_;
  };

 private:
  static pthread_key_t key() {
    return lasting([] { return ThreadKey(destroy); }).id;
  }

  [[gnu::noinline]] static T& create() {
    auto owned = std::make_unique<T>();
    if (pthread_setspecific(key(), owned.get()) != 0) throw std::bad_alloc();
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
