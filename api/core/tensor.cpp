// A Tensor's members, and the ways in and out of host memory.
#include <tenweld/creation.h>
#include <tenweld/elementwise.h>

#include <cstring>

#include "api/core/evaluate.h"
#include "api/grad/tape.h"

namespace tenweld {

using namespace detail;

namespace {

// Up to here, walking the elements one by one is quicker than finding and calling a kernel.
constexpr std::int64_t few_elements = 256;

std::int64_t count_of(const Tensor& x) { return x.size().value(); }

void write_elements(const Tensor& x, void* destination, DType dtype) {
  const Storage& storage = node_of(x).storage;
  auto* next = static_cast<std::byte*>(destination);
  for_each_element({storage.data, x.dtype(), to_sizes(x.shape()), storage.strides},
                   [&](const std::byte* element) {
                     const ir::Literal value = convert(read_element(element, x.dtype()), dtype);
                     std::memcpy(next, &value.bits, size_of(dtype));
                     next += size_of(dtype);
                   });
}

// An evaluated x in new row-major memory.
Tensor repack(const Tensor& x, DType dtype) {
  const Storage& storage = node_of(x).storage;
  if (storage.strides.empty() && dtype == x.dtype())
    return tensor(storage.data, count_of(x), dtype, x.shape());
  if (count_of(x) <= few_elements) {
    return from_writer(x.shape(), dtype, [&](void* data) { write_elements(x, data, dtype); });
  }
  const Tensor result = make_node("copy", {Op::cast, dtype, x.shape()}, {x});
  evaluate({&result, 1});
  return result;
}

// The same values as x in other memory, with x's place in any gradient.
Tensor relocated(const Tensor& x) {
  const Tensor moved = with_gradient(
      repack(x, x.dtype()), {x},
      [](const Tensor& cotangent, const Tensor& /*result*/, int /*input*/) { return cotangent; });
  eval(moved);
  return moved;
}

}  // namespace

Tensor::Tensor(Scalar value)
    : Tensor(make_literal(value.dtype == f64 ? convert(to_ir(value), f32) : to_ir(value))) {
  node_->plain = true;
  node_->exact_bits = value.bits;
}

Tensor::Tensor(const Dim& value)
    : Tensor(value.is_constant() ? Tensor(value.value()) : make_node("size", {Op::size, i64, {}, {value}})) {
  node_->plain = true;
}

DType Tensor::dtype() const { return node_of(*this).dtype; }
const Shape& Tensor::shape() const { return node_of(*this).shape; }
const Dim& Tensor::shape(int axis) const { return shape()[normalize_axis("shape", axis, ndim())]; }
int Tensor::ndim() const { return static_cast<int>(shape().size()); }
Dim Tensor::size() const { return element_count(shape()); }
bool Tensor::is_traced() const { return node_of(*this).traced; }
bool Tensor::is_plain() const { return node_of(*this).plain; }
bool Tensor::is_evaluated() const { return node_of(*this).is_evaluated(); }
Tensor Tensor::astype(DType dtype) const { return tenweld::astype(*this, dtype); }

std::size_t Tensor::readable_size() const {
  evaluate({this, 1});
  return count_of(*this);
}

void Tensor::copy_item_to(void* destination, DType dtype) const {
  if (!is_traced() && size() != 1)
    fail<ShapeError>("item", "got the shape {}; it takes one element", shape());
  copy_to(destination, dtype);
}

void Tensor::copy_to(void* destination, DType dtype) const {
  const std::int64_t count = static_cast<std::int64_t>(readable_size());
  if (count == 0) return;
  const bool as_stored = node_->storage.strides.empty() && dtype == node_->dtype;
  if (!as_stored && count <= few_elements) return write_elements(*this, destination, dtype);
  const Tensor source = as_stored ? *this : repack(*this, dtype);
  std::memmove(destination, node_of(source).storage.data, count * size_of(dtype));
}

Memory Tensor::memory() const {
  eval(*this);
  const Storage& storage = node_->storage;
  return {storage.data, storage.strides.empty() ? row_major_strides(to_sizes(shape())) : storage.strides,
          storage.writable, node_};
}

Tensor contiguous(const Tensor& x) {
  evaluate({&x, 1});
  return node_of(x).storage.strides.empty() ? x : relocated(x);
}

Tensor copy(const Tensor& x) {
  evaluate({&x, 1});
  return node_of(x).storage.is_borrowed() ? relocated(x) : contiguous(x);
}

Tensor from_writer(const Shape& shape, DType dtype, const std::function<void(void* data)>& write) {
  check_shape("tensor", shape);
  Storage storage = Storage::allocate(shape, dtype);
  write(storage.data);
  return make_evaluated(dtype, shape, std::move(storage));
}

Tensor tensor(const void* data, std::size_t count, DType dtype, const Shape& shape) {
  check_shape("tensor", shape);
  if (element_count(shape) != count) {
    fail<ShapeError>("tensor", "got {} values for the shape {}, which holds {}", count, shape,
                     element_count(shape));
  }
  return from_writer(shape, dtype, [&](void* destination) {
    if (count != 0) std::memcpy(destination, data, count * size_of(dtype));
  });
}

Tensor tensor(const View& view) { return copy(borrow(view, Sharing::read_only)); }

Tensor borrow(const View& view, Sharing sharing, std::shared_ptr<const void> owner) {
  Shape shape(view.shape.begin(), view.shape.end());
  check_shape("borrow", shape);
  if (view.data == nullptr && element_count(shape) != 0) {
    fail<ValueError>("borrow", "got a null pointer for the shape {}", shape);
  }
  Sizes strides = canonical_strides(view.shape, view.strides);
  const auto bytes = footprint({view.data, view.dtype, view.shape, strides});
  using Kind = runtime::Buffer::Kind;
  return make_evaluated(
      view.dtype, std::move(shape),
      {runtime::Buffer::wrap(bytes.data(), std::ssize(bytes),
                             sharing == Sharing::frozen ? Kind::frozen : Kind::borrowed, std::move(owner)),
       static_cast<std::byte*>(const_cast<void*>(view.data)), std::move(strides),
       sharing == Sharing::writable});
}

Tensor borrow(const void* data, DType dtype, const Shape& shape, Sharing sharing,
              std::shared_ptr<const void> owner) {
  return borrow({data, dtype, to_sizes(shape)}, sharing, std::move(owner));
}

}  // namespace tenweld
