#include <oneapi/dnnl/dnnl.hpp>

#include "contestants.h"

namespace axcheck::bench {
namespace {

using dnnl::memory;

memory::data_type onednn_type(DType dtype) {
  switch (dtype) {
    case DType::f32: return memory::data_type::f32;
    case DType::f16: return memory::data_type::f16;
    case DType::bf16: return memory::data_type::bf16;
    case DType::i8: return memory::data_type::s8;
    case DType::u8: return memory::data_type::u8;
    case DType::i32: return memory::data_type::s32;
    default: return memory::data_type::undef;
  }
}

dnnl::algorithm onednn_algorithm(Reduce::Kind kind) {
  using enum dnnl::algorithm;
  return std::array{reduction_sum, reduction_mean, reduction_norm_lp_power_p_sum,
                    reduction_max, reduction_min,  reduction_mul}[static_cast<size_t>(kind)];
}

memory::desc row_major(const Type& type) {
  memory::dims strides(type.rank(), 1);
  for (int axis = type.rank() - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * type.shape[axis].value();
  return {extents_of(type.shape), onednn_type(type.dtype), strides};
}

}  // namespace

Result<Work> plain_onednn(const KernelCase& row, std::span<const std::byte> source, std::span<std::byte> result) try {
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const memory from(row_major(row.source), engine, const_cast<std::byte*>(source.data()));
  memory::desc layout = row_major(row.result);
  if (!row.reduction) layout = layout.permute_axes({row.axes.begin(), row.axes.end()});
  const memory to(layout, engine, result.data());
  const dnnl::primitive primitive =
      row.reduction
          ? dnnl::primitive(dnnl::reduction({engine, onednn_algorithm(*row.reduction), from.get_desc(), layout, 2, 0}))
          : dnnl::primitive(dnnl::reorder(from, to));
  return [=, stream = dnnl::stream(engine)] mutable {
    primitive.execute(stream, {{DNNL_ARG_SRC, from}, {DNNL_ARG_DST, to}});
    stream.wait();
  };
} catch (const dnnl::error& error) {
  return invalid("oneDNN refuses it: {}", error.what());
}

}  // namespace axcheck::bench
