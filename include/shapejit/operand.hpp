#pragma once

#include <shapejit/scalar.hpp>
#include <shapejit/view.hpp>

#include <type_traits>

namespace shapejit {

class Packed;

// These are parameter types. Like std::string_view, Input and Output borrow, so a View must outlive them.
// NOLINTBEGIN(google-explicit-constructor)

/// What a Function takes as an input: a View, a Packed, or a number for a run-time scalar.
class Input {
 public:
  Input(const View& view) : view_(&view) {}
  Input(const Packed& packed) : packed_(&packed) {}
  Input(Scalar scalar) : scalar_(scalar) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Input(T number) : scalar_(number) {}

  /// Each is null unless the input is one.
  const View* view() const { return view_; }
  const Packed* packed() const { return packed_; }
  const Scalar& scalar() const { return scalar_; }

 private:
  const View* view_ = nullptr;
  const Packed* packed_ = nullptr;
  Scalar scalar_ = false;
};

/// What a Function takes as an output: a View.
class Output {
 public:
  Output(const View& view) : view_(&view) {}

  const View& view() const { return *view_; }

 private:
  const View* view_;
};

/// The dimensions that a reduction runs over: `-1`, `{0, 2}`, or `{}` for all of them.
class DimList {
 public:
  DimList() = default;
  DimList(std::int64_t dim) : dims_{dim} {}
  DimList(std::initializer_list<std::int64_t> dims) : dims_(dims) {}
  DimList(const Dims& dims) : dims_(dims) {}

  const Dims& dims() const { return dims_; }

 private:
  Dims dims_;
};

// NOLINTEND(google-explicit-constructor)

}  // namespace shapejit
