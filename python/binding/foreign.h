// Arrays of other libraries, in and out, without a copy.
#pragma once

#include <nanobind/nanobind.h>
#include <tenweld/tensor.h>

#include <array>

namespace tenweld::python {

namespace nb = nanobind;

nb::handle numpy();

// The memory of an object that offers DLPack, the buffer protocol or `__array__`.
class ForeignArray {
 public:
  ForeignArray() {}  // NOLINT(*-use-equals-default,*-member-init): the default would clear both arrays

  // False if the object is no array.
  bool read(nb::handle object);

  [[nodiscard]] View view() const {
    return {data_, dtype_, {shape_.data(), rank_}, {strides_.data(), is_row_major_ ? 0 : rank_}};
  }
  [[nodiscard]] const nb::object& owner() const { return owner_; }
  // True if the memory could not be used as it lay, as when its bytes were swapped.
  [[nodiscard]] bool is_copy() const { return is_copy_; }

  [[nodiscard]] Tensor copy() const;
  [[nodiscard]] Tensor borrow() const;

 private:
  void read_numpy(nb::handle array);
  void read_dlpack(nb::handle object);
  void set_shape(const std::int64_t* shape, std::size_t rank);

  nb::object owner_;
  const void* data_ = nullptr;
  DType dtype_ = f32;
  bool is_row_major_ = false;
  bool is_copy_ = false;
  std::size_t rank_ = 0;
  std::array<std::int64_t, max_rank> shape_;
  std::array<std::int64_t, max_rank> strides_;
};

bool is_numpy_array(nb::handle object);
bool is_numpy_scalar(nb::handle object);

const char* python_name(DType dtype);
// Throws TypeError for a numpy.dtype that Tenweld lacks.
DType from_numpy_dtype(nb::handle dtype);
nb::object to_numpy_dtype(DType dtype);

// These evaluate. The NumPy arrays are read-only; the second holds the bits as unsigned integers.
nb::object to_numpy(const Tensor& x);
nb::object to_numpy_bits(const Tensor& x);
nb::object to_dlpack(const Tensor& x, nb::handle max_version, nb::handle device, std::optional<bool> copy);

}  // namespace tenweld::python
