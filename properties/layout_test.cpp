#include "axcheck/eval/fold.h"
#include "axcheck/generate/enumerate.h"
#include "axcheck/layout/algebra.h"
#include "support.h"

// Each law is checked on data whose elements all differ, moved by the reference evaluator.

namespace axcheck {
namespace {

Tensor counting(const Shape& shape) {
  Tensor tensor(DType::i32, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, Number::of_whole(i));
  return tensor;
}

Tensor applied(const Op& op, const Tensor& data) { return must(run_op(op, {&data}, Dialect::onnx)).front(); }
Tensor permuted(const Tensor& data, const Permutation& order) { return applied(Permute{order.spelled()}, data); }

/// Every shape of rank 4 or less with that many elements.
std::vector<Shape> shapes_of(int64_t elements) {
  std::vector<Shape> shapes;
  for (const Spelled& extents : all_axis_lists(1, elements, 4)) {
    if (const Shape shape(extents.begin(), extents.end()); shape.elements() == elements) shapes.push_back(shape);
  }
  return shapes;
}

TEST(Algebra, PermutationsComposeAndInvert) {
  const Tensor data = counting({2, 3, 2, 4});
  for (const Permutation& first : all_permutations(4)) {
    EXPECT_TRUE(permuted(permuted(data, first), first.inverse()) == data);
    for (const Permutation& second : all_permutations(4)) {
      EXPECT_TRUE(permuted(permuted(data, first), second) == permuted(data, first.then(second)));
    }
  }
}

TEST(Algebra, ANewAxisIsStoredAtTheSourceOfItsPosition) {
  const AxisSet second = AxisSet::from_mask(0b10);
  const Permutation grown = with_new_positions(Permutation({0, 2, 1}), second);
  EXPECT_EQ(grown.spelled(), (Spelled{0, 2, 3, 1}));
  EXPECT_EQ(sources_of(grown, second).spelled(), Spelled{2});
}

TEST(Algebra, EveryPermutationCrossesEveryUnsqueezeAndSqueeze) {
  for (int rank = 0; rank <= 6; ++rank) {
    const Tensor data = counting(Shape(rank, 2));
    for (const Permutation& order : all_permutations(rank)) {
      for (int position = 0; position <= rank; ++position) {
        const AxisSet added = AxisSet::from_mask(1U << position);
        const Permutation grown = with_new_positions(order, added);
        const Tensor stored = applied(Unsqueeze{sources_of(grown, added).spelled()}, data);
        ASSERT_TRUE(permuted(stored, grown) == applied(Unsqueeze{{position}}, permuted(data, order)));
        ASSERT_TRUE(without_positions(grown, added) == order);
      }
    }
  }
}

TEST(Algebra, APermuteIsAViewExactlyWhenNoElementMoves) {
  for (const Shape& shape : shapes_of(8)) {
    const Tensor data = counting(shape);
    for (const Permutation& order : all_permutations(shape.rank())) {
      EXPECT_EQ(moves_only_unit_axes(order, shape), permuted(data, order).reshaped(shape) == data);
    }
  }
}

TEST(Algebra, APermuteThatCrossesAReshapeKeepsTheData) {
  const std::vector<Shape> shapes = shapes_of(12);
  size_t crossings = 0;
  for (const Shape& shape : shapes) {
    const Tensor data = counting(shape);
    for (const Permutation& order : all_permutations(shape.rank())) {
      const Tensor moved = permuted(data, order);
      for (const Shape& target : shapes) {
        const std::optional<Permutation> across = order_across_reshape(moved.shape(), order, target);
        if (!across) continue;
        ++crossings;
        ASSERT_TRUE(permuted(data.reshaped(across->inverse().apply(target)), *across) == moved.reshaped(target));
      }
    }
  }
  EXPECT_GT(crossings, 10'000);
}

TEST(Algebra, APermuteDoesNotCrossAReshapeThatMergesWhatItSeparated) {
  EXPECT_TRUE(order_across_reshape({4, 2, 3}, Permutation({2, 0, 1}), {4, 6}));
  EXPECT_FALSE(order_across_reshape({4, 2, 3}, Permutation({2, 0, 1}), {8, 3}));
}

}  // namespace
}  // namespace axcheck
