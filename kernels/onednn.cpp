#include "axcheck/kernels/onednn.h"

#include <oneapi/dnnl/dnnl.hpp>

namespace axcheck::kernels::onednn {
namespace {

using dnnl::memory;

const dnnl::engine& engine() {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  return kEngine;
}

/// The generated code moves and adds in vector registers. The portable code converts and scales each element.
bool is_generated(const dnnl::primitive_desc_base& plan) {
  const std::string_view name = plan ? plan.impl_info_str() : "";
  return name.starts_with("jit") || name.starts_with("brgemm");
}

bool is_float_aligned(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer) % alignof(float) == 0; }

template <class Primitive>
void execute(const typename Primitive::primitive_desc& plan, const void* source, void* result) {
  thread_local dnnl::stream stream(engine());
  const dnnl::primitive primitive = Primitive(plan);
  primitive.execute(stream, {{DNNL_ARG_SRC, memory(plan.src_desc(), engine(), const_cast<void*>(source))},
                             {DNNL_ARG_DST, memory(plan.dst_desc(), engine(), result)}});
  stream.wait();
}

/// Plans the copy with each element seen as `lanes` neighbouring ones of type `lane`.
dnnl::reorder::primitive_desc plan_reorder(std::span<const CopyAxis> axes, memory::data_type lane, int lanes) {
  memory::dims extents;
  memory::dims source_strides;
  memory::dims result_strides;
  for (const CopyAxis& axis : axes) {
    extents.push_back(axis.extent);
    source_strides.push_back(axis.source_stride * lanes);
    result_strides.push_back(axis.result_stride * lanes);
  }
  if (lanes > 1) {
    extents.push_back(lanes);
    source_strides.push_back(1);
    result_strides.push_back(1);
  }
  return {engine(), {extents, lane, source_strides}, engine(), {extents, lane, result_strides}};
}

}  // namespace

// oneDNN's reorders of f16, bf16 and s32 go through f32 on some shapes, which changes NaNs, denormals and large
// integers. Those of bytes are always exact, and so is its generated code for f32.
Status reorder(std::span<const CopyAxis> axes, int width, const std::byte* source, std::byte* result) {
  try {
    dnnl::reorder::primitive_desc plan;
    if (width % 4 == 0 && is_float_aligned(source) && is_float_aligned(result))
      plan = plan_reorder(axes, memory::data_type::f32, width / 4);
    if (!is_generated(plan)) plan = plan_reorder(axes, memory::data_type::u8, width);
    execute<dnnl::reorder>(plan, source, result);
  } catch (const dnnl::error& error) {
    return invalid("oneDNN: {}", error.what());
  }
  return {};
}

bool sum_rows(int64_t rows, int64_t length, const std::byte* source, float* sums) {
  const auto matrix = [&](int64_t columns) {
    return memory::desc({rows, columns}, memory::data_type::f32, memory::format_tag::ab);
  };
  const dnnl::reduction::primitive_desc plan(engine(), dnnl::algorithm::reduction_sum, matrix(length), matrix(1), 0, 0,
                                             {}, /*allow_empty=*/true);
  if (!is_generated(plan) || !is_float_aligned(source)) return false;
  execute<dnnl::reduction>(plan, source, sums);
  return true;
}

}  // namespace axcheck::kernels::onednn
