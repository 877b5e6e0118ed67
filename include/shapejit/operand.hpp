#pragma once

#include <shapejit/detail/list_ref.hpp>
#include <shapejit/packed.hpp>
#include <shapejit/scalar.hpp>
#include <shapejit/view.hpp>

#include <optional>
#include <type_traits>
#include <variant>

namespace shapejit {

// NOLINTBEGIN(google-explicit-constructor)

/// An input of a Function: a View, a Packed, or a number for a run-time scalar. It keeps a copy of it.
class Input {
 public:
  Input(const View& view) : value_(view) {}
  Input(const Packed& packed) : value_(packed) {}
  Input(Scalar scalar) : value_(scalar) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Input(T number) : value_(Scalar(number)) {}

  /// Each is null unless the input is of that kind.
  const View* view() const { return std::get_if<View>(&value_); }
  const Packed* packed() const { return std::get_if<Packed>(&value_); }
  /// False unless the input is a number.
  const Scalar& scalar() const {
    static constexpr Scalar kNoNumber = false;
    const Scalar* const number = std::get_if<Scalar>(&value_);
    return number != nullptr ? *number : kNoNumber;
  }

 private:
  std::variant<View, Packed, Scalar> value_;
};

/// An output of a Function: a View. It keeps a copy of it.
class Output {
 public:
  Output(const View& view) : view_(view) {}

  const View& view() const& { return view_; }
  View view() const&& { return view_; }

 private:
  View view_;
};

// The parameters of a call take whatever an Input or an Output does. The arguments outlive the call, so these
// only point to them, which spares it every copy and reference count.
namespace detail {

class InputRef {
 public:
  InputRef(const View& view) : view_(&view) {}
  InputRef(const Packed& packed) : packed_(&packed) {}
  InputRef(Scalar scalar) : scalar_(scalar) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  InputRef(T number) : scalar_(number) {}
  InputRef(const Input& input) : view_(input.view()), packed_(input.packed()), scalar_(input.scalar()) {}

  const View* view() const { return view_; }
  const Packed* packed() const { return packed_; }
  const Scalar& scalar() const { return scalar_; }

 private:
  const View* view_ = nullptr;
  const Packed* packed_ = nullptr;
  Scalar scalar_ = false;
};

class OutputRef {
 public:
  OutputRef(const View& view) : view_(&view) {}
  OutputRef(const Output& output) : view_(&output.view()) {}

  const View& view() const { return *view_; }

 private:
  const View* view_;
};

// Braces, or a container of Views, Tensors, Inputs and the like.
using InputList = ListRef<InputRef>;
using OutputList = ListRef<OutputRef>;
// Likewise, with std::nullopt for a dimension that is taken whole.
using IndexList = ListRef<std::optional<InputRef>>;

}  // namespace detail

// NOLINTEND(google-explicit-constructor)

}  // namespace shapejit
