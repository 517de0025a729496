#pragma once

#include "axcheck/eval/evaluate.h"

// Works out, while a model is read, the small tensors that other ops take their attributes from.

namespace axcheck {

/// An element that is an integer or a symbolic extent, or is not known.
using PartialExtent = std::optional<Extent>;

/// Either data, or integers of which some are symbolic.
struct ShapeValue {
  Shared<Tensor> data;
  Array<PartialExtent> symbolic;
  /// Whether it was computed from some tensor's shape, rather than from constants alone.
  bool from_shape = false;

  /// Data, if all the elements are integers.
  static ShapeValue of(Array<PartialExtent> array, bool from_shape);
  /// The elements, if it holds integers and all are known.
  std::optional<std::vector<Extent>> extents() const;
};

/// Larger tensors are not worked out.
inline constexpr int64_t kLargestShapeValue = 1024;
/// The same, where indices for scatters are wanted too.
inline constexpr int64_t kLargestResolvedValue = 16 * kLargestShapeValue;

/// The results of a modelled op; empty if they cannot be worked out.
std::vector<ShapeValue> apply_to_shape_values(const Op& op, std::span<const ShapeValue* const> operands);

}  // namespace axcheck
