#include <pmmintrin.h>

#include <cfenv>
#include <cmath>
#include <thread>

#include "fixture.hpp"

namespace shapejit::test {
namespace {

constexpr std::array<unsigned, 4> kRoundings{_MM_ROUND_NEAREST, _MM_ROUND_DOWN, _MM_ROUND_UP,
                                             _MM_ROUND_TOWARD_ZERO};
constexpr unsigned kFlushing = _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
constexpr std::array kEveryDType{DType::kBool, DType::kU8,  DType::kI8,   DType::kI16, DType::kI32,
                                 DType::kI64,  DType::kF16, DType::kBF16, DType::kF32, DType::kF64,
                                 DType::kU16,  DType::kU32, DType::kU64};

// Sets the vector unit's mode, and gives the x87 unit another, which must play no part.
class InFloatMode {
 public:
  explicit InFloatMode(unsigned mode) {
    std::fesetround((mode & _MM_ROUND_MASK) == _MM_ROUND_UP ? FE_DOWNWARD : FE_UPWARD);
    _mm_setcsr(_MM_MASK_MASK | mode);
  }
  ~InFloatMode() { std::fesetenv(FE_DFL_ENV); }
  InFloatMode(const InFloatMode&) = delete;
  InFloatMode& operator=(const InFloatMode&) = delete;
};

class FloatModes : public FreshLibrary {
 protected:
  // Each power of two, with neighbours that are ties or just past them in every narrower format.
  static std::vector<std::int64_t> hard_integers() {
    std::vector<std::int64_t> values{0, 16777217, INT64_MAX, INT64_MIN};
    for (int top = 0; top < 63; ++top) {
      for (const int digits : {8, 11, 24, 53}) {
        const std::int64_t tie = (std::int64_t{1} << top) + (std::int64_t{1} << top >> digits);
        for (const std::int64_t value : {tie - 1, tie, tie + 1}) values.insert(values.end(), {value, -value});
      }
    }
    return values;
  }

  static Tensor hard_values(DType dtype) {
    const std::vector<std::int64_t> integers = hard_integers();
    if (!is_floating(dtype)) return cast_to(dtype)(View(integers.data(), {std::ssize(integers)}));
    std::vector<double> reals{-0.0,  0.3,    -0.3,   0.5,  -0.5,  2.5,     1e-7,
                              1e-40, -1e-40, 1e-310, 1e39, -1e39, INFINITY};
    for (const std::int64_t value : integers) reals.push_back(static_cast<double>(value) / 4096);
    return cast_to(dtype)(View(reals.data(), {std::ssize(reals)}));
  }

  static Function cast_to(DType dtype) {
    return Function::parse("(x) -> x.to(" + std::string(name_of(dtype)) + ")");
  }

  static std::string bytes_in(const View& view) {
    return {static_cast<const char*>(view.data()),
            static_cast<std::size_t>(view.numel() * size_of(view.dtype()))};
  }

  // Says how many ways of running differ from `expected`: each instruction set, on TBB and on a host's pool.
  static int ways_that_differ(const Function& function, const View& x, unsigned mode,
                              const std::string& expected) {
    const auto differs = [&] {
      const InFloatMode in_mode(mode);
      return bytes_in(function(x)) != expected ? 1 : 0;
    };
    const auto on_a_new_thread = [](int, const ThreadScope::Task& task) {
      std::thread([&] {
        std::fesetenv(FE_DFL_ENV);
        task(1);
      }).join();
    };
    int ways = 0;
    for (const char* isa : {"avx512", "avx2", "none"}) {
      set_option("max_isa", isa);
      ways += differs();
      const ThreadScope pool(2, on_a_new_thread);
      ways += differs();
    }
    return ways;
  }

  template <class To, class From>
  void expect_the_processors_cast() {
    const Tensor x = hard_values(dtype_of<From>());
    for (const unsigned flushing : {0U, kFlushing}) {
      for (const unsigned rounding : kRoundings) {
        std::vector<To> expected(x.numel());
        {
          const InFloatMode in_mode(rounding | flushing);
          const volatile From* const from = x.data<From>();
          volatile To* const to = expected.data();
          for (std::int64_t i = 0; i < x.numel(); ++i) to[i] = static_cast<To>(from[i]);
        }
        // Clang converts a u64 by a subtraction, which turns 0 into -0 when rounding down.
        if constexpr (std::is_unsigned_v<From>) {
          for (To& each : expected) each = std::abs(each);
        }
        EXPECT_EQ(ways_that_differ(cast_to(dtype_of<To>()), x, rounding | flushing,
                                   bytes_in(View(expected.data(), x.shape()))),
                  0)
            << name_of(x.dtype()) << " to " << name_of(dtype_of<To>()) << " in mode "
            << (rounding | flushing);
      }
    }
  }

  static void expect_the_same_in_every_rounding(const std::string& body, const View& x) {
    const Function function = Function::parse("(x) -> " + body);
    const std::string expected = bytes_in(function(x));
    for (const unsigned rounding : kRoundings) {
      EXPECT_EQ(ways_that_differ(function, x, rounding, expected), 0)
          << body << " of " << name_of(x.dtype()) << " in mode " << rounding;
    }
  }
};

TEST_F(FloatModes, CastsToF32AndF64FollowTheCallers) {
  expect_the_processors_cast<float, std::int32_t>();
  expect_the_processors_cast<float, std::int64_t>();
  expect_the_processors_cast<double, std::int64_t>();
  expect_the_processors_cast<float, std::uint32_t>();
  expect_the_processors_cast<double, std::uint32_t>();
  expect_the_processors_cast<float, std::uint64_t>();
  expect_the_processors_cast<double, std::uint64_t>();
  expect_the_processors_cast<float, double>();
  expect_the_processors_cast<double, float>();
}

TEST_F(FloatModes, HoldInWorkersForALongCast) {
  const std::vector<std::int64_t> x(1 << 17, 16777217);
  const std::vector<float> expected(x.size(), 16777218.0F);
  const Dims shape{std::ssize(x)};
  runtime::set_overrides({.threads = 2});
  EXPECT_EQ(ways_that_differ(cast_to(DType::kF32), View(x.data(), shape), _MM_ROUND_UP,
                             bytes_in(View(expected.data(), shape))),
            0);
  EXPECT_EQ(grown(&Statistics::parallel_jobs), 6);
}

TEST_F(FloatModes, PlayNoPartInOtherCasts) {
  for (const DType from : kEveryDType) {
    const Tensor x = hard_values(from);
    for (const DType to : kEveryDType) {
      const bool may_round = is_floating(to) && size_of(to) >= 4 && size_of(from) >= 4;
      if (!may_round) expect_the_same_in_every_rounding("x.to(" + std::string(name_of(to)) + ")", x);
    }
  }
}

TEST_F(FloatModes, PlayNoPartInRoundingToIntegersOrInIntegerDivision) {
  for (const DType dtype : kEveryDType) {
    if (dtype == DType::kBool) continue;
    const Tensor x = hard_values(dtype);
    const auto bodies = is_floating(dtype) ? std::array{"floor(x)", "ceil(x)", "trunc(x)", "round(x)"}
                                           : std::array{"x // 3", "x % 7", "100 // x", "fmod(x, 5)"};
    for (const char* body : bodies) expect_the_same_in_every_rounding(body, x);
  }
}

}  // namespace
}  // namespace shapejit::test
