#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "axcheck/ir/type.h"

namespace axcheck {

/// One element of any modelled type. For integers and booleans `whole` is exact and `real` is its nearest double.
struct Number {
  double real = 0;
  int64_t whole = 0;

  static Number of_real(double value) { return {value, 0}; }
  static Number of_whole(int64_t value) { return {static_cast<double>(value), value}; }
};

/// Dense row-major data of a static shape. Copies share the bytes, which need not be aligned.
/// For a type that is not modelled, the bytes are an encoding that only their importer understands.
class Tensor {
 public:
  /// Uninitialised storage, to be filled before the tensor is shared.
  Tensor(DType dtype, Shape shape);
  Tensor(Type type, std::shared_ptr<std::byte[]> data, size_t byte_count);
  /// Rounds or wraps each of `values` to `dtype`.
  static Tensor of(DType dtype, Shape shape, std::span<const Number> values);
  static Tensor copy_of(Type type, std::span<const std::byte> bytes);

  const Type& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }
  int64_t size() const { return type_.shape.elements().value(); }
  std::span<const std::byte> bytes() const { return {data_.get(), byte_count_}; }
  const std::shared_ptr<std::byte[]>& shared_bytes() const { return data_; }
  std::byte* mutable_data() { return data_.get(); }

  Number at(int64_t index) const;
  void set(int64_t index, Number value);
  /// The same bytes under another shape with as many elements.
  Tensor reshaped(Shape shape) const { return {{dtype(), shape}, data_, byte_count_}; }

  /// Same type and same bits.
  bool operator==(const Tensor& other) const;

 private:
  Type type_;
  size_t byte_count_;
  std::shared_ptr<std::byte[]> data_;
};

/// The shortest text that reads back as the same element.
std::string format_element(DType dtype, Number value);

}  // namespace axcheck
