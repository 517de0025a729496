#include "axcheck/onnx/styles.h"

#include <onnx/defs/schema.h>

#include "axcheck/onnx/source.h"

namespace axcheck {
namespace {

void spell_out_defaults(onnx::NodeProto& node, int opset) {
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op_type(), opset, node.domain());
  if (schema == nullptr) return;
  std::map<std::string_view, const onnx::AttributeProto*> missing;
  for (const auto& [name, attribute] : schema->attributes()) {
    if (attribute.default_value.has_name() && find_attribute(node, name) == nullptr)
      missing[name] = &attribute.default_value;
  }
  for (const onnx::AttributeProto* attribute : missing | std::views::values) *node.add_attribute() = *attribute;
}

void turn_initializers_into_nodes(onnx::GraphProto& graph) {
  google::protobuf::RepeatedPtrField<onnx::NodeProto> nodes;
  google::protobuf::RepeatedPtrField<onnx::TensorProto> presets;
  for (onnx::TensorProto& initializer : *graph.mutable_initializer()) {
    if (std::ranges::contains(graph.input(), initializer.name(), [](const auto& input) { return input.name(); })) {
      presets.Add(std::move(initializer));
      continue;
    }
    onnx::NodeProto& node = *nodes.Add();
    node.set_op_type("Constant");
    node.add_output(initializer.name());
    onnx::AttributeProto& value = *node.add_attribute();
    value.set_name("value");
    value.set_type(onnx::AttributeProto::TENSOR);
    *value.mutable_t() = std::move(initializer);
  }
  nodes.MergeFrom(graph.node());
  graph.mutable_node()->Swap(&nodes);
  graph.mutable_initializer()->Swap(&presets);
}

}  // namespace

void apply_styles(const Graph& graph, onnx::GraphProto& proto) {
  if (graph.has(Style::defaults)) {
    for (onnx::NodeProto& node : *proto.mutable_node()) spell_out_defaults(node, graph.opset);
  }
  if (graph.has(Style::constant_nodes)) turn_initializers_into_nodes(proto);
}

}  // namespace axcheck
