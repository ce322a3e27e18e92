// Between the public types and the IR's.
#pragma once

#include <tenweld/dim.h>
#include <tenweld/dtype.h>
#include <tenweld/error.h>

#include "ir/index.h"
#include "ir/literal.h"

namespace tenweld::detail {

// The one friend of the public types.
struct Access {
  static ir::Index index(const Dim& dim) {
    return {dim.constant_, std::static_pointer_cast<const ir::Polynomial>(dim.symbolic_)};
  }
  static Dim dim(const ir::Index& index) {
    Dim dim = index.constant();
    dim.symbolic_ = index.polynomial();
    return dim;
  }
  template <typename T>
  static auto& node(T& tensor) {
    return tensor.node_;
  }
  template <typename T>
  static auto& state(T& handle) {
    return handle.state_;
  }
};

constexpr ir::DType to_ir(DType dtype) { return static_cast<ir::DType>(dtype); }
constexpr DType from_ir(ir::DType dtype) { return static_cast<DType>(dtype); }
static_assert(to_ir(f64) == ir::DType::f64 && to_ir(u8) == ir::DType::u8 && to_ir(bf16) == ir::DType::bf16);

inline ir::Index to_ir(const Dim& dim) { return Access::index(dim); }
inline Dim from_ir(const ir::Index& index) { return Access::dim(index); }
inline ir::Literal to_ir(Scalar scalar) { return {to_ir(scalar.dtype), scalar.bits}; }
ir::Shape to_ir(const Shape& shape);
Shape from_ir(const ir::Shape& shape);

// Call in a catch block. Rethrows the exception, as a tenweld::Error if it is the user's to handle.
[[noreturn]] void rethrow_as_error();

}  // namespace tenweld::detail
