#include "axcheck/eval/fold.h"
#include "axcheck/eval/geometry.h"
#include "axcheck/eval/indexing.h"
#include "axcheck/generate/enumerate.h"
#include "support.h"

namespace axcheck {
namespace {

using Numbers = std::vector<double>;

/// The last value of `lines`, which may read x = [[1,2,3],[4,5,6]] and must call their result y.
Numbers computed(const std::string& lines) {
  const Graph graph = graph_of("dialect tflite; x = constant f32[2,3] {1,2,3,4,5,6}; " + lines + "; return y");
  const Graph folded = fold_constants(graph).value();
  return values_of(*folded.constant(folded.outputs[0].value));
}

TEST(Reference, MovesElements) {
  EXPECT_EQ(computed("y = permute(x) order=[1,0]"), (Numbers{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(computed("y = slice(x) ranges={-1: -1:min:-2}"), (Numbers{3, 1, 6, 4}));
  EXPECT_EQ(computed("a, y = split(x) axis=1 sizes=[1,2]"), (Numbers{2, 3, 5, 6}));
  EXPECT_EQ(computed("a, b = split(x) axis=1 sizes=[1,2]; y = concat(b, a) axis=1"), (Numbers{2, 3, 1, 5, 6, 4}));
  EXPECT_EQ(computed("i = constant int64[2] {-1,0}; y = gather(x, i) axis=1"), (Numbers{3, 1, 6, 4}));
  EXPECT_EQ(computed("c = constant f32[2,1] {1,2}; y = expand(c) shape=[2,2]"), (Numbers{1, 1, 2, 2}));
  EXPECT_EQ(computed("y = pad(x) margins={1: 1:-2}"), (Numbers{0, 1, 0, 4}));
  EXPECT_EQ(computed("y = pad(x) margins={1: 2:0} mode=reflect"), (Numbers{3, 2, 1, 2, 3, 6, 5, 4, 5, 6}));
}

TEST(Reference, Reduces) {
  EXPECT_EQ(computed("y = mean(x) axes=[1,-1,4]"), (Numbers{2, 5}));
  EXPECT_EQ(computed("y = sum(x) axes=[4]"), (Numbers{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(computed("y = sum_squares(x)"), Numbers{91});
  EXPECT_EQ(computed("y = product(x) axes=[0]"), (Numbers{4, 10, 18}));
  EXPECT_EQ(computed("e = constant f32[2,0] {}; y = sum(e) axes=[1]"), (Numbers{0, 0}));
  EXPECT_EQ(computed("t = constant int32[3] {7,7,1}; y = argmax(t) axes=[0] last_index=true"), Numbers{1});
}

TEST(Reference, SumsInTheAccumulator) {
  const std::string ones = "o = constant f16[] {1}; e = expand(o) shape=[4096]; y = sum(e)";
  EXPECT_EQ(computed(ones), Numbers{4096});
  EXPECT_EQ(computed(ones + " accumulator=f16"), Numbers{2048});
}

TEST(Reference, QuantizesToEvenAndSaturates) {
  EXPECT_EQ(computed("s = constant f32[2] {2,0.03125}; z = constant int8[2] {10,-40};"
                     "y = quantize(x, s, z) axis=0 to=int8"),
            (Numbers{10, 11, 12, 88, 120, 127}));
}

TEST(Reference, MultipliesMatrices) {
  EXPECT_EQ(computed("t = permute(x); y = matmul(x, t)"), (Numbers{14, 32, 32, 77}));
}

// The IR and the reference each have their own shape arithmetic.

TEST(Reference, AgreesWithTheIrOnEverySliceRange) {
  for (int64_t extent = 0; extent <= 5; ++extent) {
    for (const Slice::Range& range : all_slice_ranges(0, extent)) {
      EXPECT_EQ(window_of(range, extent).count, Extent::sliced(extent, range.start, range.end, range.step).value());
    }
  }
}

RC_GTEST_PROP(Reference, AgreesWithTheIrOnShapes, ()) {
  const Graph graph = *graphs();
  for (const Node& node : graph.nodes) {
    if (is<Input, Opaque>(node.op)) continue;
    Geometry geometry;
    must(read_geometry(node.op, graph.types(node.inputs), graph.dialect, {}, geometry));
    RC_ASSERT(geometry.results == node.results);
  }
}

}  // namespace
}  // namespace axcheck
