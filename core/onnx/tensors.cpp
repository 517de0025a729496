#include "axcheck/onnx/tensors.h"

#include <cstring>

#include "axcheck/ir/infer.h"

namespace axcheck {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX's raw data is little-endian");

/// Narrow types are stored one element to a wider integer, so the low bytes of each entry are the element.
template <class Field>
std::string packed(const Field& field, size_t width) {
  std::string bytes(field.size() * width, '\0');
  for (int i = 0; i < field.size(); ++i) std::memcpy(&bytes[i * width], &field[i], width);
  return bytes;
}

std::string take_bytes(onnx::TensorProto& proto, DType dtype) {
  if (proto.has_raw_data()) return std::move(*proto.mutable_raw_data());
  if (dtype == DType::f32) return packed(proto.float_data(), sizeof(float));
  if (dtype == DType::f64) return packed(proto.double_data(), sizeof(double));
  return dtype == DType::i64 ? packed(proto.int64_data(), sizeof(int64_t)) : packed(proto.int32_data(), size_of(dtype));
}

Mapping owning(std::string bytes) {
  const auto storage = std::make_shared<std::string>(std::move(bytes));
  return {{storage, reinterpret_cast<std::byte*>(storage->data())}, storage->size()};
}

}  // namespace

Result<Tensor> take_tensor(onnx::TensorProto& proto, std::optional<Mapping> data) {
  const std::optional<DType> dtype = dtype_numbered(proto.data_type());
  if (!dtype || *dtype == DType::unknown) return invalid("element type {} is unknown", proto.data_type());
  Type type{*dtype, {}, proto.dims_size() <= kMaxRank};
  if (type.ranked) type.shape = Shape(proto.dims().begin(), proto.dims().end());
  AX_TRY(check_size(type.shape));

  if (data && (!type.is_modelled() || *dtype == DType::boolean)) proto.set_raw_data(std::exchange(data, {})->text());
  onnx::TensorProto rest;
  rest.set_name(proto.name());
  if (proto.has_doc_string()) rest.set_doc_string(proto.doc_string());
  rest.mutable_metadata_props()->Swap(proto.mutable_metadata_props());
  proto.clear_name();
  proto.clear_doc_string();
  if (!data) {
    std::string bytes = type.is_modelled() ? take_bytes(proto, *dtype) : proto.SerializeAsString();
    if (type.is_modelled() && *dtype == DType::boolean) std::ranges::replace_if(bytes, std::identity(), 1);
    data = owning(std::move(bytes));
  }
  proto = std::move(rest);
  const Extent needed = type.is_modelled() ? type.shape.elements() * size_of(*dtype) : static_cast<int64_t>(data->size);
  if (needed != static_cast<int64_t>(data->size))
    return invalid("{} needs {} bytes of data, but has {}", type, needed, data->size);
  return Tensor(type, std::move(data->data), data->size);
}

Status make_dense(onnx::SparseTensorProto& sparse, onnx::TensorProto& dense) {
  constexpr int64_t kMostBytes = 1 << 29;
  const Tensor values = AX_TRY(take_tensor(*sparse.mutable_values()));
  const Tensor indices = AX_TRY(take_tensor(*sparse.mutable_indices()));
  if (!values.type().is_modelled() || sparse.dims_size() > kMaxRank)
    return invalid("a sparse tensor of this type or rank is not supported");
  const Type type{values.dtype(), Shape(sparse.dims().begin(), sparse.dims().end())};
  AX_TRY(check_size(type.shape));
  const int64_t width = size_of(type.dtype);
  const int64_t size = type.shape.elements().value();
  if (size * width > kMostBytes) return invalid("it is sparse, and {} would take over 512 MiB", type);
  // Each value has an offset, or a coordinate on each axis.
  const Shape radices = indices.shape().rank() == 1 ? Shape{size} : type.shape;
  if (indices.dtype() != DType::i64 || !indices.type().ranked || indices.size() != values.size() * radices.rank())
    return invalid("its indices are {}, which does not suit {} values", indices.type(), values.size());
  std::string bytes(size * width, 0);
  for (int64_t i = 0, next = 0; i < values.size(); ++i) {
    int64_t offset = 0;
    for (const Extent& radix : radices) {
      const int64_t index = indices.at(next++).whole;
      if (index < 0 || index >= radix.value()) return invalid("index {} is out of range", index);
      offset = offset * radix.value() + index;
    }
    std::memcpy(&bytes[offset * width], &values.bytes()[i * width], width);
  }
  dense = sparse.values();
  write_type(type, dense);
  dense.set_raw_data(std::move(bytes));
  return {};
}

Status write_tensor(const Tensor& tensor, onnx::TensorProto& proto) {
  const std::string_view bytes(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
  if (!tensor.type().is_modelled()) {
    if (!proto.MergeFromString(bytes)) return invalid("the data of a {} constant is not an ONNX tensor", tensor.type());
    return {};
  }
  write_type(tensor.type(), proto);
  proto.set_raw_data(bytes);
  return {};
}

void write_type(const Type& type, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<int>(type.dtype));
  for (const Extent& extent : type.shape) proto.add_dims(extent.value());
}

Type read_type(const onnx::TypeProto& proto,
               const std::function<Extent(const onnx::TensorShapeProto::Dimension&, int axis)>& extent_of) {
  const onnx::TypeProto::Tensor& tensor = proto.tensor_type();
  Type type{dtype_numbered(tensor.elem_type()).value_or(DType::unknown),
            {},
            tensor.has_shape() && tensor.shape().dim_size() <= kMaxRank};
  for (int axis = 0; type.ranked && axis < tensor.shape().dim_size(); ++axis)
    type.shape.push_back(extent_of(tensor.shape().dim(axis), axis));
  return type;
}

void write_type(const Type& type, const std::function<std::string(const Extent&)>& name_of, onnx::TypeProto& proto) {
  if (type.dtype == DType::unknown) return;
  proto.mutable_tensor_type()->set_elem_type(static_cast<int>(type.dtype));
  if (!type.ranked) return;
  onnx::TensorShapeProto& shape = *proto.mutable_tensor_type()->mutable_shape();
  for (const Extent& extent : type.shape) {
    onnx::TensorShapeProto::Dimension& dimension = *shape.add_dim();
    if (extent.is_static()) {
      dimension.set_dim_value(extent.value());
    } else if (const std::string name = name_of(extent); !name.empty()) {
      dimension.set_dim_param(name);
    }
  }
}

}  // namespace axcheck
