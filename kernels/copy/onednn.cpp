#include "axcheck/kernels/copy/onednn.h"

#include <omp.h>

#include <boost/scope/scope_exit.hpp>
#include <oneapi/dnnl/dnnl.hpp>

namespace axcheck::kernels {
namespace {

using dnnl::memory;

/// oneDNN takes its number of threads from OpenMP's.
auto use_threads(int threads) {
  const int before = omp_get_max_threads();
  omp_set_num_threads(threads);
  return boost::scope::scope_exit([before] { omp_set_num_threads(before); });
}

}  // namespace

// oneDNN's reorders of f16, bf16 and s32 go through f32 on some shapes, which changes NaNs, denormals and large
// integers, and its portable code converts and scales each element. Its generated code for f32 and bytes only moves.
std::function<void(const Buffers&)> plan_reorder(const Copy& copy, Alignment alignment, int threads) try {
  bool in_floats = alignment.source && alignment.result && copy.unit % sizeof(float) == 0;
  for (const Dim& dim : copy.dims) {
    if (dim.source <= 0) return {};
    in_floats = in_floats && dim.source % sizeof(float) == 0;
  }
  const int64_t lane = in_floats ? sizeof(float) : 1;
  // oneDNN knows its special layouts only with the dims in the source's order, and none to spare.
  Dims dims = copy.dims;
  if (copy.unit > lane) dims.push_back({copy.unit / lane, lane, lane});
  sort_by_source(dims);
  memory::dims extents;
  memory::dims source_strides;
  memory::dims result_strides;
  int64_t spanned = lane;
  for (const Dim& dim : dims) {
    extents.insert(extents.begin(), dim.extent);
    source_strides.insert(source_strides.begin(), dim.source / lane);
    result_strides.insert(result_strides.begin(), dim.result / lane);
    spanned += dim.source * (dim.extent - 1);
  }
  if (dims.empty() || spanned != copy.bytes() || spanned > INT32_MAX) return {};

  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  const auto restore = use_threads(threads);
  const auto type = in_floats ? memory::data_type::f32 : memory::data_type::u8;
  const memory from({extents, type, source_strides}, kEngine, nullptr);
  const memory to({extents, type, result_strides}, kEngine, nullptr);
  const dnnl::reorder::primitive_desc choice(from, to);
  if (!std::string_view(choice.impl_info_str()).starts_with("jit")) return {};
  return [=, reorder = dnnl::reorder(choice), stream = dnnl::stream(kEngine)](const Buffers& buffers) mutable {
    const auto restore = use_threads(threads);
    from.set_data_handle(const_cast<std::byte*>(buffers.source));
    to.set_data_handle(buffers.result);
    reorder.execute(stream, {{DNNL_ARG_SRC, from}, {DNNL_ARG_DST, to}});
    stream.wait();
  };
} catch (const dnnl::error&) {
  return {};
}

}  // namespace axcheck::kernels
