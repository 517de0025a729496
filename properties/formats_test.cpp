#include "axcheck/io/markup.h"
#include "axcheck/io/npy.h"
#include "axcheck/laws/laws.h"
#include "axcheck/onnx/onnx.h"
#include "support.h"

namespace axcheck {
namespace {

RC_GTEST_PROP(Onnx, RoundTrips, ()) { must(laws::onnx_round_trips(*graphs())); }

TEST(Onnx, SpellsWhatItForbidsAnotherWay) {
  const Graph graph = graph_of(
      "dialect tflite; x = input f32[N,3,4]; t = permute(x) order=[-1,0,1]; s = sum(t) axes=[7];"
      "y = mean(s) axes=[0,-3,5]; return y");
  const std::string model = must(export_onnx(graph));
  must(check_onnx(model));
  EXPECT_EQ(verify(graph, must(import_onnx(model))).verdict, Verdict::proved);
}

TEST(Npy, RoundTripsAndNoticesTruncation) {
  const Tensor data = filled(DType::i32, {2, 3}, 7);
  const std::string bytes = encode_npy(data);
  EXPECT_TRUE(must(decode_npy(bytes)) == data);
  for (size_t size = 0; size < bytes.size(); ++size) EXPECT_FALSE(decode_npy(bytes.substr(0, size)));
}

TEST(Markup, TextStaysText) { EXPECT_EQ(xml_text("<a b='c'>&\x01"), "&#60;a b=&#39;c&#39;&#62;&#38;\\x01"); }

}  // namespace
}  // namespace axcheck
