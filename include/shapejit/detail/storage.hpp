#pragma once

#include <shapejit/dims.hpp>
#include <shapejit/dtype.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

// How a View finds the elements of other libraries' types, which it knows only by their members.
namespace shapejit::detail {

template <class Pointer>
concept ElementPointer = std::is_pointer_v<Pointer> && Element<std::remove_pointer_t<Pointer>>;

template <class T>
concept MdspanLike = requires(const T& span) {
  span.rank();
  span.extent(0);
  span.stride(0);
  requires ElementPointer<std::remove_cvref_t<decltype(span.data_handle())>>;
  // An accessor may scale or convert, so that the values are not those in memory.
  requires(!requires { typename T::reference; } || std::is_lvalue_reference_v<typename T::reference>);
};

template <class T>
concept MatrixLike = requires(T& matrix) {
  matrix.rows();
  matrix.cols();
  matrix.rowStride();
  matrix.colStride();
  { matrix.data() } -> ElementPointer;
};

template <class T>
concept VectorLike = MatrixLike<T> && (T::IsVectorAtCompileTime != 0);

// Unlike a Map or a Block.
template <class T>
concept OwningMatrix = MatrixLike<T> && std::is_base_of_v<typename T::PlainObject, std::remove_const_t<T>>;

// Its elements lie within the object, so a range of them is evenly spaced.
template <class T>
concept FixedMatrix = OwningMatrix<T> && (T::SizeAtCompileTime > 0);

// Neither an array, which a View takes as a pointer, nor a vector of Eigen's, which may have gaps.
template <class T>
concept Contiguous = std::is_class_v<T> && !MatrixLike<T> && requires(T& range) { std::span(range); };

template <Contiguous T>
using ItemOf = typename decltype(std::span(std::declval<T&>()))::element_type;

template <class T>
concept Values = Contiguous<T> && Element<ItemOf<T>>;

template <class T>
concept Matrices = Contiguous<T> && FixedMatrix<ItemOf<T>>;

// What has a shape of its own.
template <class T>
concept Shaped = MdspanLike<T> || MatrixLike<T> || Values<T> || Matrices<T>;

// Gives back an argument of the type `Given`, unless its elements would be gone before the View is used.
template <class Given, class T>
T& lasting_storage(T& storage) {
  constexpr bool kOwns = OwningMatrix<T> || (Contiguous<T> && !std::ranges::borrowed_range<T>);
  static_assert(std::is_lvalue_reference_v<Given> || !kOwns,
                "a View of a temporary container would dangle; give the container a name first");
  return storage;  // NOLINT(bugprone-return-const-ref-*): which is what it checks
}

template <class T>
struct Storage {
  T* data;
  Dims shape;
  Dims strides;
};

template <MdspanLike T>
auto storage_of(T& span) {
  Storage<std::remove_reference_t<decltype(*span.data_handle())>> storage{span.data_handle(), {}, {}};
  // Asking a standard mapping of rank 0 for a stride does not compile.
  if constexpr (!requires { requires T::rank() == 0; }) {
    for (decltype(span.rank()) dim = 0; dim < span.rank(); ++dim) {
      storage.shape.push_back(Integer(span.extent(dim)));
      storage.strides.push_back(Integer(span.stride(dim)));
    }
  }
  return storage;
}

template <MatrixLike T>
auto storage_of(T& matrix) -> Storage<std::remove_pointer_t<decltype(matrix.data())>> {
  if constexpr (VectorLike<T>) {
    const auto stride = matrix.rows() == 1 ? matrix.colStride() : matrix.rowStride();
    return {matrix.data(), {matrix.rows() * matrix.cols()}, {stride}};
  } else {
    return {matrix.data(), {matrix.rows(), matrix.cols()}, {matrix.rowStride(), matrix.colStride()}};
  }
}

template <Values T>
Storage<ItemOf<T>> storage_of(T& values) {
  const std::span all(values);
  return {all.data(), {all.size()}, {1}};
}

template <Matrices T>
auto storage_of(T& matrices) {
  const std::span all(matrices);
  std::remove_const_t<ItemOf<T>> example;
  const auto one = storage_of(example);
  Storage<std::remove_pointer_t<decltype(all.front().data())>> storage{
      all.empty() ? nullptr : all.front().data(), {all.size()}, {sizeof(example) / sizeof(*one.data)}};
  for (std::size_t dim = 0; dim < one.shape.size(); ++dim) {
    storage.shape.push_back(one.shape[dim]);
    storage.strides.push_back(one.strides[dim]);
  }
  return storage;
}

}  // namespace shapejit::detail
