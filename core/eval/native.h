#pragma once

#include <cmath>

#include "axcheck/eval/evaluate.h"

namespace axcheck {

/// An elementwise op on one element of each operand, in double precision: only a cast rounds.
/// Gives nothing where the result is undefined, as for an integer divided by zero.
std::optional<Number> exact_element(const Op& op, Signature signature, std::span<const Number> operands);

/// Arithmetic as a runtime does it: every result is rounded to its own type, and sums run in order in their
/// accumulator. Undefined results are 0.
class NativeArithmetic {
 public:
  using Scalar = Number;

  /// `feeds` must hold every input that is read.
  explicit NativeArithmetic(const Feeds* feeds = nullptr) : feeds_(feeds) {}

  static Number constant(DType /*dtype*/, Number value) { return value; }
  static Number element(const Op& op, Signature signature, std::span<const Number> operands);
  static Number reduce(const Reduce& op, Signature signature, std::span<const Number> line);
  static Number dot(DType dtype, std::span<const Number> row, std::span<const Number> column);
  static void softmax(const Softmax& op, DType dtype, std::span<Number> line);
  static std::optional<int64_t> index(Number value) { return value.whole; }
  static Number blend(std::span<const Number> /*values*/) { return Number::of_real(NAN); }
  void input(const Input& input, Array<Number>& array) const;
  static Status opaque(const Opaque& op, std::span<const Array<Number>* const> /*operands*/,
                       Arrays<Number>& /*results*/) {
    return unmodelled("{} is not modelled, so it cannot be run", op.type);
  }

 private:
  const Feeds* feeds_;
};

}  // namespace axcheck
