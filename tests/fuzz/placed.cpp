#include "fuzz/placed.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "runtime/safety/footprint.hpp"

namespace shapejit::fuzz {
namespace {

using Edge = test::GuardedMemory::Edge;

// Every float type reads it as NaN.
constexpr int kGapByte = 0xff;

}  // namespace

Placed::Placed(const Form& form) : form_(form), strides_(runtime::row_major_strides(form.shape)) {
  allocate(0, Edge::kEnd);
}

Placed::Placed(const Form& form, Choices& choices) : form_(form), strides_(form.shape) {
  std::vector<std::size_t> order(form.shape.size());  // the fastest dimension first
  std::iota(order.rbegin(), order.rend(), 0);
  while (!order.empty() && choices.one_in(3)) std::swap(order[choices.below(order.size())], order.front());
  std::int64_t stride = 1;
  for (const std::size_t dim : order) {
    if (choices.one_in(6))
      stride = choices.one_in(2) ? stride * choices.between(2, 3) : stride + choices.between(1, 5);
    strides_[dim] = choices.one_in(12) ? -stride : stride;
    stride *= std::clamp<std::int64_t>(form.shape[dim], 1, form.elements() == 0 ? 1 : kMostElements);
  }
  const std::size_t misalignment = choices.one_in(8) ? choices.below(64) : 0;
  allocate(misalignment, choices.one_in(3) || misalignment != 0 ? Edge::kStart : Edge::kEnd);
}

void Placed::allocate(std::size_t misalignment, Edge edge) {
  const runtime::Span span = runtime::span_of({form_.dtype, form_.shape, strides_});
  memory_ = std::make_shared<test::GuardedMemory>(span.size() + misalignment, edge);
  std::memset(memory_->data(), kGapByte, memory_->size());
  first_ = static_cast<std::int64_t>(misalignment) - span.begin;
}

void Placed::move_onto(const Placed& other) {
  if (form_.elements() * size_of(form_.dtype) > std::ssize(*other.memory_)) return;
  memory_ = other.memory_;
  strides_ = runtime::row_major_strides(form_.shape);
  first_ = 0;
}

void Placed::pack(std::int64_t sum_dim) {
  const sj_tensor original = describe();
  sj_packed* packed = nullptr;
  if (sj_pack(&original, sum_dim, &packed) == 0) packed_.reset(packed, sj_packed_release);
}

std::vector<std::byte*> Placed::addresses() const {
  if (form_.elements() == 0) return {};
  std::vector<std::byte*> all{memory_->data() + first_};
  all.reserve(form_.elements());
  for (std::size_t dim = form_.shape.size(); dim-- > 0;) {
    const std::size_t inner = all.size();
    const std::int64_t step = strides_[dim] * size_of(form_.dtype);
    for (std::size_t i = inner; i < inner * form_.shape[dim]; ++i) all.push_back(all[i - inner] + step);
  }
  return all;
}

void Placed::write(const Elements& elements) const {
  const std::uint64_t* element = elements.data();
  for (std::byte* address : addresses()) std::memcpy(address, element++, size_of(form_.dtype));
}

Elements Placed::read() const {
  Elements elements(form_.elements());
  std::uint64_t* element = elements.data();
  for (const std::byte* address : addresses()) std::memcpy(element++, address, size_of(form_.dtype));
  return elements;
}

bool Placed::kept_its_gaps() const {
  write(Elements(form_.elements(), ~std::uint64_t{0}));
  const std::vector<std::uint8_t> untouched(memory_->size() + 1, kGapByte);
  return std::memcmp(memory_->data(), untouched.data(), memory_->size()) == 0;
}

sj_tensor Placed::describe() const {
  if (packed_ != nullptr) return *sj_packed_tensor(packed_.get());
  sj_tensor tensor = form_.describe();
  tensor.data = memory_->data();
  tensor.byte_offset = first_;
  tensor.strides = const_cast<std::int64_t*>(strides_.data());
  return tensor;
}

std::string Placed::text() const {
  return runtime::layout_text({form_.dtype, form_.shape, strides_}) + (packed_ != nullptr ? ", packed" : "");
}

}  // namespace shapejit::fuzz
