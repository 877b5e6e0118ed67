// Runs shapejit's parallel work on the OpenMP pool that another library has loaded, without linking to any.
#include <dlfcn.h>
#include <nanobind/nanobind.h>
#include <pthread.h>
#include <shapejit/error.hpp>
#include <shapejit/threads.hpp>

#include <atomic>
#include <fstream>
#include <sstream>
#include <string>

#include "bindings.hpp"
#include "interpreter_lock.hpp"

namespace shapejit::python {
namespace {

// Linux's PF_FORKNOEXEC, among the flags in /proc/self/stat.
constexpr unsigned kForkedWithoutExec = 0x40;

bool was_forked_before_loading() {
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));  // the command's name may hold spaces
  std::string skipped;
  unsigned flags = 0;
  fields >> skipped >> skipped >> skipped >> skipped >> skipped >> skipped >> flags;
  return (flags & kForkedWithoutExec) != 0;
}

// In a forked child, GCC's runtime would wait for ever for the threads that its parent had.
std::atomic<bool> is_forked_child{was_forked_before_loading()};
[[maybe_unused]] const int kOpenMpForkHandler =
    pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });

// GCC's, LLVM's and Intel's runtimes all have GCC's entry point.
class OpenMpPool {
 public:
  // `library` is loaded already, and it or one of its dependencies is the runtime.
  explicit OpenMpPool(const char* library) {
    void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    const auto find = [&]<class Pointer>(const char* name, Pointer& function) {
      function = handle != nullptr ? reinterpret_cast<Pointer>(dlsym(handle, name)) : nullptr;
      if (function == nullptr) throw Error(std::string(library) + " has loaded no OpenMP runtime");
    };
    find("GOMP_parallel", parallel_);
    find("omp_get_thread_num", thread_number_);
    find("omp_get_num_threads", team_size_);
  }

  nb::object call(int threads, nb::handle function, const nb::tuple& arguments) const {
    const auto parallel_for = [this, threads](int tasks, const ThreadScope::Task& task) {
      Job job{this, tasks, &task};
      // Always the whole team: GCC's runtime ends the threads that a smaller one leaves out.
      parallel_(work, &job, static_cast<unsigned>(threads), 0);
    };
    const ThreadScope scope = is_forked_child ? ThreadScope(threads) : ThreadScope(threads, parallel_for);
    return call_python(function, PySequence_Fast_ITEMS(arguments.ptr()), arguments.size());
  }

 private:
  struct Job {
    const OpenMpPool* pool;
    int tasks;
    const ThreadScope::Task* task;
  };

  static void work(void* context) {
    const Job& job = *static_cast<const Job*>(context);
    for (int i = job.pool->thread_number_(); i < job.tasks; i += job.pool->team_size_()) (*job.task)(i);
  }

  void (*parallel_)(void (*)(void*), void* context, unsigned threads, unsigned flags) = nullptr;
  int (*thread_number_)() = nullptr;
  int (*team_size_)() = nullptr;
};

}  // namespace

void bind_openmp_pool(nb::module_& module) {
  nb::class_<OpenMpPool>(module, "OpenMpPool").def(nb::init<const char*>()).def("call", &OpenMpPool::call);
}

}  // namespace shapejit::python
