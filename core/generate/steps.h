#pragma once

#include "axcheck/generate/builder.h"

// Each step extends a walk by one op, or by a few that belong together. It returns false, and leaves the walk where it
// was, if the op does not suit the value.

namespace axcheck::steps {

using Step = bool(Builder& builder, Walk& walk);

// Views and movement
Step permute, unsqueeze, squeeze, reshape, expand, slice, concat, split, pad, gather;
/// The permute that undoes those before it, or nearly does.
Step unpermute;
/// A split, with nothing that joins its pieces again.
Step split_only;
/// An op that changes nothing, or only seems to.
Step identity;
bool permute_by(Builder& builder, Walk& walk, const Permutation& order);
bool reshape_to(Builder& builder, Walk& walk, const Shape& target);

// Arithmetic
Step unary, binary, clip, where, cast, quantize, reduce, softmax, matmul, opaque;
Step activation;
/// Arithmetic with a constant, which is often neutral, or nearly so.
Step with_constant;
/// A binary op whose other operand has fewer axes, or more.
Step with_other_rank;
/// An input or a constant, often through a swap of its last two axes.
Value matrix_operand(Builder& builder, DType dtype, Shape shape);
/// A reduction of this kind over these axes, spelled in one of the ways that the dialect allows.
bool reduce_over(Builder& builder, Walk& walk, Reduce::Kind kind, AxisSet axes, bool sloppy);
AxisSet draw_axes(Builder& builder, int rank);

// Layers
Step conv, pool, gemm, batch_norm, norm, rearrange;

/// The step that makes ops of this kind.
Step* step_like(const Op& op);
/// The node's op with its attributes changed a little.
Op altered(Builder& builder, const Node& node);

/// A value of exactly this shape, often one that comes through the permute which led to `walk`.
Value companion(Builder& builder, const Walk& walk, DType dtype, const Shape& shape);
/// The permutation that sorts the keys.
Permutation sorting(const PerAxis<int>& keys);

}  // namespace axcheck::steps
