#pragma once

#include <shapejit/dtype.hpp>
#include <shapejit/view.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

// What the type of a pointer says about the operands that it may stand for. Not for direct use.
namespace shapejit::detail {

// A set of bits: the dtypes that a pointer may point to, and whether it may be written through. Each operand
// of a Kernel needs some of them.
using Uses = std::uint32_t;

constexpr Uses elements_of(DType dtype) { return Uses{1} << static_cast<unsigned>(dtype); }
inline constexpr Uses kWriting = Uses{1} << 31U;
inline constexpr Uses kPackedElements = Uses{1} << 30U;
inline constexpr Uses kAnyElements = kWriting - 1;

// A handle such as a std::vector, a std::span or a View. A pointer to one is a mistake for its data().
template <class T>
concept Handle = std::is_pointer_v<T> || requires { typename T::element_type; } ||
                 (requires { sizeof(T); } && !std::is_trivially_destructible_v<T>);

// Such as a std::array.
template <class T>
concept Container = requires(T& container) { sizeof(*container.data()); };

// T is neither const nor an array.
template <class T>
constexpr Uses elements_behind() {
  constexpr Uses kHalves = elements_of(DType::kF16) | elements_of(DType::kBF16);
  if constexpr (std::is_void_v<T> || std::is_same_v<T, std::byte> || std::is_same_v<T, char>) {
    return kAnyElements;
  } else if constexpr (Handle<T>) {
    return 0;
  } else if constexpr (Container<T>) {
    return elements_behind<
        std::remove_all_extents_t<std::remove_cvref_t<decltype(*std::declval<T&>().data())>>>();
  } else if constexpr (std::is_class_v<T> || std::is_union_v<T>) {
    return kAnyElements;
  } else if constexpr (std::is_enum_v<T>) {
    return elements_behind<std::underlying_type_t<T>>();
  } else if constexpr (std::is_unsigned_v<T> && sizeof(T) > 1) {
    constexpr Uses kOwn = Element<T> ? elements_of(*dtype_if_any<T>()) : 0;
    return kOwn | elements_behind<std::make_signed_t<T>>() | (sizeof(T) == 2 ? kHalves : 0);
  } else if constexpr (Element<T>) {
    // Bools are often kept as bytes, since std::vector<bool> has no data().
    return elements_of(dtype_of<T>()) | (sizeof(T) == 1 ? elements_of(DType::kBool) : 0);
  } else {
    return sizeof(T) == 2 ? kHalves : 0;  // _Float16 and __bf16
  }
}

template <class T>
inline constexpr Uses kUsesOfPointerTo =
    elements_behind<std::remove_cv_t<std::remove_all_extents_t<T>>>() | (std::is_const_v<T> ? 0 : kWriting);

}  // namespace shapejit::detail
