#pragma once

#include <shapejit/scalar.hpp>
#include <shapejit/view.hpp>

#include <type_traits>

namespace shapejit {

class Packed;

// Both are parameter types. Like std::string_view they borrow, so a View must outlive them.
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

// NOLINTEND(google-explicit-constructor)

}  // namespace shapejit
