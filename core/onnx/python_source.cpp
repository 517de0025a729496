// A model as the Python that builds it.

#include <onnx/onnx_pb.h>

#include "axcheck/ir/quoting.h"
#include "axcheck/onnx/onnx.h"
#include "axcheck/onnx/tensors.h"

namespace axcheck {
namespace {

/// For what has no short spelling.
std::string serialized(std::string_view type, const google::protobuf::MessageLite& message) {
  const std::string bytes = message.SerializeAsString();
  const auto numbers = bytes | std::views::transform([](char byte) { return static_cast<unsigned char>(byte); });
  return fmt::format("onnx.{}.FromString(bytes.fromhex(\"{:02x}\"))", type, fmt::join(numbers, ""));
}

std::string list_of(const auto& items, const auto& text_of, std::string_view separator = ", ") {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : std::string(separator)) + text_of(item);
  return '[' + text + ']';
}

std::string lines_of(const auto& items, const auto& text_of) { return list_of(items, text_of, ",\n         "); }

std::string real_text(double value) {
  return std::isfinite(value) ? fmt::format("{:#}", value) : fmt::format("float(\"{}\")", value);
}
std::string whole_text(int64_t value) { return std::to_string(value); }
std::string type_text(int number) { return "TensorProto." + std::string(onnx::TensorProto::DataType_Name(number)); }

std::string tensor_text(const onnx::TensorProto& proto) {
  onnx::TensorProto copy = proto;
  const Result<Tensor> data = take_tensor(copy);
  if (!data || !data->type().is_modelled() || data->dtype() == DType::bf16) return serialized("TensorProto", proto);
  const auto element = [&](int64_t i) {
    const Number value = data->at(i);
    return std::isfinite(value.real) ? format_element(data->dtype(), value) : real_text(value.real);
  };
  return fmt::format("tensor({}, {}, {}, {})", quote(proto.name()), type_text(proto.data_type()),
                     list_of(proto.dims(), whole_text), list_of(std::views::iota(int64_t{0}, data->size()), element));
}

std::string attribute_text(const onnx::AttributeProto& attribute) {
  using enum onnx::AttributeProto::AttributeType;
  switch (attribute.type()) {
    case AttributeProto_AttributeType_INT: return whole_text(attribute.i());
    case AttributeProto_AttributeType_FLOAT: return real_text(attribute.f());
    case AttributeProto_AttributeType_STRING: return quote(attribute.s());
    case AttributeProto_AttributeType_TENSOR: return tensor_text(attribute.t());
    default: return attribute.ints_size() > 0 ? list_of(attribute.ints(), whole_text) : "";
  }
}

std::string node_text(const onnx::NodeProto& node) {
  std::string text = fmt::format("helper.make_node({}, {}, {}", quote(node.op_type()), list_of(node.input(), quote),
                                 list_of(node.output(), quote));
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    const std::string value = attribute_text(attribute);
    if (value.empty() || !node.domain().empty() || spell_name(attribute.name()) != attribute.name())
      return serialized("NodeProto", node);
    text += fmt::format(", {}={}", attribute.name(), value);
  }
  if (!node.name().empty()) text += ", name=" + quote(node.name());
  return node.domain().empty() ? text + ')' : serialized("NodeProto", node);
}

std::string value_text(const onnx::ValueInfoProto& value) {
  const onnx::TypeProto::Tensor& type = value.type().tensor_type();
  if (!type.has_shape()) return serialized("ValueInfoProto", value);
  const auto extent = [](const onnx::TensorShapeProto::Dimension& dimension) {
    return dimension.has_dim_value()   ? whole_text(dimension.dim_value())
           : dimension.has_dim_param() ? quote(dimension.dim_param())
                                       : "None";
  };
  return fmt::format("helper.make_tensor_value_info({}, {}, {})", quote(value.name()), type_text(type.elem_type()),
                     list_of(type.shape().dim(), extent));
}

}  // namespace

std::string python_source(std::string_view bytes) {
  onnx::ModelProto model;
  std::ignore = model.ParseFromString(bytes);
  const onnx::GraphProto& graph = model.graph();
  const auto opset = [](const onnx::OperatorSetIdProto& id) {
    return fmt::format("helper.make_opsetid({}, {})", quote(id.domain()), id.version());
  };
  const auto function = [](const onnx::FunctionProto& proto) { return serialized("FunctionProto", proto); };
  return fmt::format(R"(def tensor(name, element_type, shape, values):
    return numpy_helper.from_array(np.array(values, helper.tensor_dtype_to_np_dtype(element_type)).reshape(shape), name)


def make_model():
    graph = helper.make_graph(
        {},
        "graph",
        {},
        {},
        {},
        value_info={},
    )
    return helper.make_model(graph, ir_version={}, opset_imports={}, functions={})
)",
                     lines_of(graph.node(), node_text), lines_of(graph.input(), value_text),
                     lines_of(graph.output(), value_text), lines_of(graph.initializer(), tensor_text),
                     lines_of(graph.value_info(), value_text), model.ir_version(), list_of(model.opset_import(), opset),
                     list_of(model.functions(), function));
}

}  // namespace axcheck
