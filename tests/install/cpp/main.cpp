#include <shapejit/shapejit.hpp>

#include <array>

namespace sj = shapejit;

int main() {
  std::array<float, 4> a{1, 2, 3, 4};
  std::array<float, 2> b{10, -20};
  std::array<float, 4> result{};
  const sj::View x(a.data(), {2, 2});
  const sj::View bias(b.data(), {2});
  const sj::View out(result.data(), {2, 2});

  sj::mul_out(out, x, bias);
  if (result != std::array<float, 4>{10, -40, 30, -80}) return 1;

  const sj::Function layer =
      sj::fuse([](auto x, auto w, auto b) { return sj::relu(sj::matmul(x, w.mT()) + b); });
  layer.specialize({x, x, bias}, {out})(a.data(), a.data(), b.data(), result.data());
  if (result != std::array<float, 4>{15, 0, 21, 5}) return 2;

  try {
    sj::add(x, sj::View(a.data(), {3}));
  } catch (const sj::Error&) {
    return 0;  // the exception's type crosses the library's boundary
  }
  return 3;
}
