#include <atomic>
#include <cstdlib>
#include <latch>
#include <mutex>
#include <thread>

#include "allocation_count.hpp"
#include "fixture.hpp"
#include "runtime/locks.hpp"
#include "support/process.hpp"

namespace shapejit::test {
namespace {

using testing::ElementsAre;

using Cache = FreshLibrary;

// Each `addend` makes a function with code of its own.
bool adds_right(int addend, std::int64_t size = 8) {
  const std::vector<float> x = counting(size);
  const Function function = Function::parse("(x) -> x + " + std::to_string(addend));
  return floats_of(function(View(x.data(), {size}))) == counting(size, static_cast<float>(addend));
}

template <class Body>
void on_threads(int count, const Body& body) {
  std::latch start(count);
  std::vector<std::jthread> threads;
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      start.arrive_and_wait();
      body(i);
    });
  }
}

TEST_F(Cache, AHitNeitherAllocatesNorLocks) {
  if (instruction_set() == "none") GTEST_SKIP() << "the interpreter allocates";
  EXPECT_TRUE(passes_in_child([] {
    const Function function = Function::parse("(c, a, s: Scalar) -> addmm(c, a, a, alpha=s)");
    const Function chain = Function::parse("(a) -> (a @ a) @ a");
    std::vector<float> memory(32);
    const View a(memory.data(), {4, 4});
    const View c(&memory[16], {4, 4});
    const Tensor owned = clone(a);
    const auto calls = [&] {
      function.call(std::array<Input, 3>{owned, owned.mT(), 2.0}, std::array<Output, 1>{c});
      gelu_out(c, owned, {.approximate = "tanh"});
      function.call({a, a, 2.0}, {c});
      function.call({c, a, 0.0}, {c});  // in place, and a variant
      chain.call({a}, {c});             // a temporary
      chain.call({a}, {a});             // a copy
    };
    calls();

    runtime::Locks& locks = runtime::locks();
    const std::scoped_lock all(locks.plans, locks.weak_tables, locks.code, locks.options, locks.counters);
    const std::int64_t before = allocation_count();
    calls();
    EXPECT_EQ(allocation_count(), before);
  }));
}

TEST_F(Cache, CountsHitsOfThreadsThatHaveEnded) {
  on_threads(3, [](int) {
    for (int i = 0; i < 10; ++i) EXPECT_TRUE(adds_right(1));
  });
  EXPECT_EQ(grown(&Statistics::cache_misses), 1);
  EXPECT_EQ(grown(&Statistics::cache_hits), 29);
  EXPECT_EQ(kernels_made(), 1);
  EXPECT_GT(grown(&Statistics::compile_nanoseconds), 0);
}

TEST_F(Cache, StridesOfUnitDimensionsMakeNoSecondPlan) {
  const Function negate = Function::parse("(x) -> -x");
  std::vector<float> x = counting(6);
  on_threads(4, [&](int stride) {
    EXPECT_THAT(floats_of(negate(View(x.data(), {2, 1, 3}, {3, stride, 1}))),
                ElementsAre(0, -1, -2, -3, -4, -5));
  });
  EXPECT_EQ(grown(&Statistics::cache_misses), 1);
}

TEST_F(Cache, ShapesThatCollapseAlikeShareCodeAndScalarsCompileNothing) {
  const Function scale = Function::parse("(x, s: Scalar) -> x * s");
  std::vector<float> x = counting(6);
  EXPECT_EQ(floats_of(scale(View(x.data(), {6}), 2.0))[5], 10);
  EXPECT_EQ(floats_of(scale(View(x.data(), {6}), 3.0))[5], 15);
  EXPECT_EQ(scale(View(x.data(), {1, 2, 3}), 2.0).shape(), (Dims{1, 2, 3}));
  EXPECT_EQ(grown(&Statistics::cache_misses), 2);
  EXPECT_EQ(kernels_made(), 1);
}

TEST_F(Cache, TellsCallsApartWhenEveryHashCollides) {
  runtime::set_overrides({.collide_hashes = true});
  const Function twice = Function::parse("(x) -> x + x");
  std::vector<float> x{1, 2, 3, 4};
  std::vector<int> integers{1, 2};
  std::vector<float> out(4);
  for (int round = 0; round < 2; ++round) {
    for (int addend = 0; addend < 40; ++addend) EXPECT_TRUE(adds_right(addend, 1 + (addend % 3)));
    EXPECT_THAT(floats_of(twice(View(x.data(), {2}))), ElementsAre(2, 4));
    EXPECT_THAT(floats_of(twice(View(x.data(), {2}, {2}))), ElementsAre(2, 6));
    EXPECT_THAT(floats_of(twice(View(x.data(), {3}))), ElementsAre(2, 4, 6));
    EXPECT_EQ(twice(View(x.data(), {2, 1})).rank(), 2U);
    EXPECT_EQ(twice(View(integers.data(), {2})).data<int>()[1], 4);
    twice.call({View(x.data(), {2})}, {View(out.data(), {2}, {3})});
    EXPECT_THAT(out, ElementsAre(2, 0, 0, 4));
    EXPECT_EQ(grown(&Statistics::cache_misses), 46);
  }
}

TEST_F(Cache, AThreadWithMoreCallsThanItsTableHoldsStillPlansEachOnce) {
  const Function negate = Function::parse("(x) -> -x");
  for (int round = 0; round < 2; ++round) {
    for (std::int64_t size = 1; size <= 5000; ++size) {
      ASSERT_EQ(negate(View(nullptr, DType::kF32, {0, size})).shape()[1], size);
    }
  }
  EXPECT_EQ(grown(&Statistics::cache_misses), 5000);
}

TEST_F(Cache, StaysWithinItsBudgetAndKeepsWhatIsHot) {
  set_option("cache_mb", 1);
  std::vector<float> x{1, 2};
  const Kernel kernel = Function::parse("(x) -> x * 3").specialize({View(x.data(), {2})});
  for (int addend = 1; addend <= 1000; ++addend) {
    ASSERT_TRUE(adds_right(addend));
    ASSERT_TRUE(adds_right(-1));
    ASSERT_LE(statistics().cache_bytes, 1 << 20);
  }
  EXPECT_GT(grown(&Statistics::evictions), 700);
  EXPECT_EQ(grown(&Statistics::cache_misses), 1002);

  set_option("cache_mb", 0);
  EXPECT_LT(statistics().cache_bytes, 32 << 10);
  clear_cache();
  EXPECT_EQ(statistics().cache_bytes, 0);
  kernel(x.data(), x.data());
  EXPECT_THAT(x, ElementsAre(3, 6));
}

TEST_F(Cache, EvictsAndClearsWhileOtherThreadsRun) {
  set_option("cache_mb", 0);
  on_threads(4, [](int thread) {
    for (int i = 0; i < 400; ++i) {
      if (thread == 0 && i % 8 == 0) clear_cache();
      EXPECT_TRUE(adds_right(i % 7, 2000));
    }
  });
  EXPECT_GT(grown(&Statistics::evictions), 0);
}

TEST_F(Cache, AFailedAllocationAnywhereLeavesItUsable) {
  const Function function = Function::parse("(a) -> (a @ a) @ a + 1");
  std::vector<float> in(4, 1);
  std::vector<float> out(4);
  const auto call = [&] { function.call({View(in.data(), {2, 2})}, {View(out.data(), {2, 2})}); };
  call();
  int failures = 0;
  for (bool has_failed = true; has_failed; failures += has_failed ? 1 : 0) {
    clear_cache();
    out.assign(4, 0);
    has_failed = false;
    fail_allocation_after(failures);
    try {
      call();
    } catch (const std::bad_alloc&) {
      has_failed = true;
    }
    fail_allocation_after(-1);
    call();
    ASSERT_THAT(out, testing::Each(5));
  }
  EXPECT_GT(failures, 10);
  clear_cache();
  EXPECT_EQ(statistics().cache_bytes, 0);
}

TEST_F(Cache, ServesBothSidesOfAFork) {
  runtime::set_overrides({.threads = 2});
  ASSERT_TRUE(adds_right(1, 300'000));
  ASSERT_GT(grown(&Statistics::parallel_jobs), 0);
  std::atomic<bool> is_done = false;
  const std::jthread compiler([&] {
    for (int addend = 100; !is_done; ++addend) EXPECT_TRUE(adds_right(addend));
  });
  for (int addend = 2; addend < 6; ++addend) {
    const auto fork = [&] {
      EXPECT_TRUE(passes_in_child([&] { EXPECT_TRUE(adds_right(addend, 300'000)); }));
    };
    addend % 2 == 0 ? fork() : std::thread(fork).join();
    EXPECT_TRUE(adds_right(-addend, 300'000));
  }
  is_done = true;
}

TEST_F(Cache, ServesAtexitHandlersAndThreadDestructors) {
  struct CallsWhenDestroyed {
    ~CallsWhenDestroyed() { EXPECT_TRUE(adds_right(2)); }
  };
  std::thread([] {
    thread_local const CallsWhenDestroyed caller;
    EXPECT_TRUE(adds_right(1));
  }).join();
  EXPECT_TRUE(passes_in_child([] {
    std::atexit([] { std::_Exit(adds_right(3) && adds_right(4) ? 0 : 1); });
    EXPECT_TRUE(adds_right(3));
    std::exit(1);
  }));
}

}  // namespace
}  // namespace shapejit::test
