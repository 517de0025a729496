#include "axcheck/onnx/tensors.h"

#include <onnx/checker.h>

#include <charconv>
#include <cstring>
#include <fstream>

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

Tensor owning(Type type, std::string bytes) {
  const auto storage = std::make_shared<std::string>(std::move(bytes));
  return {std::move(type), {storage, reinterpret_cast<std::byte*>(storage->data())}, storage->size()};
}

Result<uint64_t> read_count(const onnx::StringStringEntryProto& entry) {
  uint64_t count = 0;
  const std::string& text = entry.value();
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || *end != '\0') return invalid("the external data's {} is {:?}", entry.key(), text);
  return count;
}

}  // namespace

Status load_external_data(onnx::TensorProto& proto, const std::filesystem::path& directory) {
  if (proto.data_location() != onnx::TensorProto::EXTERNAL) return {};
  std::string location;
  uint64_t offset = 0;
  std::optional<uint64_t> length;
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = AX_TRY(read_count(entry));
    if (entry.key() == "length") length = AX_TRY(read_count(entry));
  }
  if (directory.empty()) return invalid("its data is in {:?}, and the model has no folder", location);
  std::filesystem::path path;
  uint64_t size = 0;
  try {
    path = onnx::checker::resolve_external_data_location(directory.string(), location, proto.name());
    size = std::filesystem::file_size(path);
  } catch (const std::exception& error) {
    return invalid("cannot use its external data {:?}: {}", location, error.what());
  }
  if (offset > size || length.value_or(0) > size - offset)
    return invalid("its external data {:?} is truncated", location);
  std::string& bytes = *proto.mutable_raw_data();
  bytes.resize(length.value_or(size - offset));
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes))) {
    return invalid("cannot read its external data {:?}", location);
  }
  proto.clear_external_data();
  proto.clear_data_location();
  return {};
}

Result<Tensor> take_tensor(onnx::TensorProto& proto) {
  const std::optional<DType> dtype = dtype_numbered(proto.data_type());
  if (!dtype || *dtype == DType::unknown) return invalid("element type {} is unknown", proto.data_type());
  Type type{*dtype, {}, proto.dims_size() <= kMaxRank};
  if (type.ranked) type.shape.assign(proto.dims().begin(), proto.dims().end());
  AX_TRY(check_size(type.shape));

  onnx::TensorProto rest;
  rest.set_name(proto.name());
  if (proto.has_doc_string()) rest.set_doc_string(proto.doc_string());
  rest.mutable_metadata_props()->Swap(proto.mutable_metadata_props());
  proto.clear_name();
  proto.clear_doc_string();
  std::string bytes = type.is_modelled() ? take_bytes(proto, *dtype) : proto.SerializeAsString();
  proto = std::move(rest);
  if (type.is_modelled() && *dtype == DType::boolean) std::ranges::replace_if(bytes, std::identity(), 1);
  if (type.is_modelled() && type.shape.elements() * size_of(*dtype) != std::ssize(bytes)) {
    return invalid("{} needs {} bytes of data, but has {}", type, type.shape.elements() * size_of(*dtype),
                   bytes.size());
  }
  return owning(std::move(type), std::move(bytes));
}

Status write_tensor(const Tensor& tensor, onnx::TensorProto& proto) {
  const std::string_view bytes(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
  if (!tensor.type().is_modelled()) {
    if (!proto.MergeFromString(bytes)) return invalid("the data of a {} constant is not an ONNX tensor", tensor.type());
    return {};
  }
  proto.set_data_type(static_cast<int>(tensor.dtype()));
  for (const Extent& extent : tensor.shape()) proto.add_dims(extent.value());
  proto.set_raw_data(bytes);
  return {};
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
