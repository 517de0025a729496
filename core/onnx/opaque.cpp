#include "axcheck/onnx/opaque.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <onnx/shape_inference/implementation.h>

#include "axcheck/ir/infer.h"
#include "axcheck/onnx/subgraphs.h"
#include "axcheck/onnx/tensors.h"

namespace axcheck {
namespace {

std::string plain_domain(const std::string& domain) { return is_standard_domain(domain) ? "" : domain; }

std::string text_of(const google::protobuf::Message& message) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetUseShortRepeatedPrimitives(true);
  std::string text;
  std::ignore = printer.PrintToString(message, &text);
  return text;
}

Status parse_text(const std::string& text, google::protobuf::Message& message) {
  struct Errors : google::protobuf::io::ErrorCollector {
    void RecordError(int /*line*/, int /*column*/, absl::string_view problem) override {
      first = first.empty() ? problem : first;
    }
    std::string first;
  } errors;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&errors);
  constexpr int kDeepestNesting = 100;
  parser.SetRecursionLimit(kDeepestNesting);
  if (!parser.ParseFromString(text, &message)) return invalid("an opaque op's text is not ONNX: {}", errors.first);
  return {};
}

/// Names the operands "$0", "$1" and so on, captures last, and the results likewise with "%".
void number_values(onnx::NodeProto& node) {
  int count = 0;
  for (std::string& input : *node.mutable_input()) {
    if (!input.empty()) input = fmt::format("${}", count++);
  }
  std::vector<std::string> captures = captures_of(node);
  for (std::string& capture : captures) capture = fmt::format("${}", count++);
  rename_captures(node, captures);
  for (int i = 0; i < node.output_size(); ++i) {
    if (!node.output(i).empty()) node.set_output(i, fmt::format("%{}", i));
  }
}

bool is_default(const onnx::AttributeProto& attribute, const onnx::OpSchema* schema) {
  if (schema == nullptr || !schema->attributes().contains(attribute.name())) return false;
  return schema->attributes().at(attribute.name()).default_value.SerializeAsString() == attribute.SerializeAsString();
}

/// ONNX's inference crashes on a function that returns a parameter which the call leaves out.
void copy_returned_parameters(onnx::FunctionProto& function) {
  for (std::string& output : *function.mutable_output()) {
    if (!std::ranges::contains(function.input(), output)) continue;
    onnx::NodeProto& copy = *function.add_node();
    copy.set_op_type("Identity");
    copy.add_input(output);
    output = fmt::format("%{}", function.node_size());
    copy.add_output(output);
  }
}

/// Hands extents to ONNX's inference under names of its own, and knows them again when they come back.
class ExtentNames {
 public:
  std::string name(const Extent& extent) {
    if (!std::ranges::contains(extents_, extent)) extents_.push_back(extent);
    return fmt::format("$extent{}", std::ranges::find(extents_, extent) - extents_.begin());
  }
  std::optional<Extent> find(const std::string& text) {
    const auto found = std::ranges::find(extents_, text, [&](const Extent& extent) { return name(extent); });
    return found != extents_.end() ? std::optional(*found) : std::nullopt;
  }

 private:
  std::vector<Extent> extents_;
};

}  // namespace

OpaqueReader::OpaqueReader(const onnx::ModelProto& model) : model_(model) {}

int OpaqueReader::version_of(const std::string& domain) const {
  for (const onnx::OperatorSetIdProto& opset : model_.opset_import()) {
    if (plain_domain(opset.domain()) == plain_domain(domain)) return static_cast<int>(opset.version());
  }
  return 0;
}

const onnx::OpSchema* OpaqueReader::schema_of(const onnx::NodeProto& node) const {
  const onnx::OpSchema* schema =
      onnx::OpSchemaRegistry::Schema(node.op_type(), version_of(node.domain()), plain_domain(node.domain()));
  return schema != nullptr && !schema->Deprecated() ? schema : nullptr;
}

std::vector<const onnx::FunctionProto*> OpaqueReader::functions_called_by(const onnx::NodeProto& node) const {
  std::vector<const onnx::FunctionProto*> called;
  const auto note_calls = [&](const onnx::NodeProto& caller) {
    for (const onnx::FunctionProto& function : model_.functions()) {
      const bool matches = function.name() == caller.op_type() && function.domain() == caller.domain() &&
                           function.overload() == caller.overload();
      if (matches && !std::ranges::contains(called, &function)) called.push_back(&function);
    }
  };
  for_each_nested_node(node, note_calls);
  for (size_t i = 0; i < called.size(); ++i) {  // NOLINT(modernize-loop-convert): the list grows
    for (const onnx::NodeProto& inner : called[i]->node()) for_each_nested_node(inner, note_calls);
  }
  return called;
}

Opaque OpaqueReader::identify(const onnx::NodeProto& node) {
  const onnx::OpSchema* schema = schema_of(node);
  const std::vector<const onnx::FunctionProto*> functions = functions_called_by(node);
  Opaque op{node.op_type(), plain_domain(node.domain())};
  op.version = schema != nullptr && !has_subgraphs(node) ? schema->SinceVersion() : version_of(node.domain());

  const auto note_randomness = [&](const onnx::NodeProto& inner) {
    const onnx::OpSchema* inner_schema = has_subgraphs(inner) ? nullptr : schema_of(inner);
    // ONNX's own flag will not do: it marks Range too, for the Loop in its definition.
    op.random = op.random || (inner_schema != nullptr && inner_schema->attributes().contains("seed"));
  };
  for_each_nested_node(node, note_randomness);
  for (const onnx::FunctionProto* function : functions) {
    for (const onnx::NodeProto& inner : function->node()) for_each_nested_node(inner, note_randomness);
  }

  onnx::NodeProto body;
  *body.mutable_input() = node.input();
  *body.mutable_output() = node.output();
  if (!node.overload().empty()) body.set_overload(node.overload());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (!is_default(attribute, schema)) (*body.add_attribute() = attribute).clear_doc_string();
  }
  number_values(body);
  if (!has_subgraphs(node)) {  // the order of subgraphs decides the order of captures
    std::sort(body.mutable_attribute()->begin(), body.mutable_attribute()->end(),
              [](const auto& a, const auto& b) { return a.name() < b.name(); });
  }
  op.body = text_of(body);

  if (functions.empty() && !has_subgraphs(node)) return op;
  Shared<std::string>& text = function_texts_[functions];
  if (!text) {
    onnx::ModelProto library;
    for (const onnx::OperatorSetIdProto& opset : model_.opset_import()) {
      if (!is_standard_domain(opset.domain())) *library.add_opset_import() = opset;
    }
    for (const onnx::FunctionProto* function : functions) *library.add_functions() = *function;
    text = text_of(library);
  }
  op.functions = text;
  return op;
}

Result<Types> OpaqueReader::infer(const onnx::NodeProto& node, std::span<const KnownInput> operands,
                                  std::span<const std::string> input_symbols) {
  onnx::ModelProto model;
  model.set_ir_version(model_.ir_version());
  *model.mutable_opset_import() = model_.opset_import();
  const std::vector<const onnx::FunctionProto*> functions = functions_called_by(node);
  for (const onnx::FunctionProto* function : functions) copy_returned_parameters(*model.add_functions() = *function);
  onnx::GraphProto& graph = *model.mutable_graph();
  number_values(*graph.add_node() = node);

  const std::vector<std::string> names = operand_names(node);
  ExtentNames extents;
  const auto name_of = [&](const Extent& extent) { return extents.name(extent); };
  onnx::shape_inference::DataValueMap shape_data;
  for (size_t i = 0; i < operands.size(); ++i) {
    const std::string name = fmt::format("${}", i);
    const ShapeValue* value = operands[i].value;
    if (value != nullptr && value->data) {
      graph.add_initializer()->set_name(name);
      AX_TRY(write_tensor(*value->data, *graph.mutable_initializer()->rbegin()));
      continue;
    }
    onnx::ValueInfoProto& input = *graph.add_input();
    input.set_name(name);
    if (const auto other = other_types_.find(names[i]); other != other_types_.end())
      *input.mutable_type() = other->second;
    if (const auto declared = declared_.find(names[i]);
        declared != declared_.end() && !declared->second->has_tensor_type())
      *input.mutable_type() = *declared->second;
    write_type(*operands[i].type, name_of, *input.mutable_type());
    if (const auto known = value != nullptr ? value->extents() : std::nullopt; known && known->size() <= kMaxRank) {
      onnx::TypeProto as_shape;
      write_type({DType::i64, Shape(known->begin(), known->end())}, name_of, as_shape);
      shape_data[name] = as_shape.tensor_type().shape();
    }
  }
  try {
    onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(),
                                       onnx::ShapeInferenceOptions(false, 0, true), &shape_data);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what was not inferred stays unknown
  }

  const bool has_inference = schema_of(node) != nullptr || !functions.empty();
  Types results;
  for (int i = 0; i < node.output_size(); ++i) {
    const std::string& name = node.output(i);
    const auto inferred =
        std::ranges::find(graph.value_info(), fmt::format("%{}", i), [](const auto& info) { return info.name(); });
    const auto declared = declared_.find(name);
    const onnx::TypeProto* type =
        inferred != graph.value_info().end() ? &inferred->type() : &onnx::TypeProto::default_instance();
    if (inferred != graph.value_info().end() && !type->has_tensor_type()) other_types_[name] = *type;
    const bool from_declaration = declared != declared_.end() && !type->tensor_type().has_shape();
    results.push_back(
        read_type(from_declaration ? *declared->second : *type, [&](const auto& dimension, int axis) -> Extent {
          if (!from_declaration || !has_inference) {
            if (dimension.has_dim_value() && dimension.dim_value() >= 0) return dimension.dim_value();
            if (std::optional<Extent> known = extents.find(dimension.dim_param())) return *known;
            if (from_declaration && std::ranges::contains(input_symbols, dimension.dim_param()))
              return Extent::symbol(dimension.dim_param());
          }
          return Extent::symbol(
              fmt::format("{}{}.{}", kUnnamed, name.empty() ? fmt::format("{}#{}", node.output(0), i) : name, axis));
        }));
    if (const Status fits = check_size(results.back().shape); !fits) {
      if (!fits.error().unmodelled) return std::unexpected(fits.error());
      results.back() = {results.back().dtype, {}, false};
    }
  }
  return results;
}

Result<onnx::NodeProto> revive(const Opaque& op, size_t operands, size_t results, onnx::ModelProto& model) {
  onnx::NodeProto node;
  if (op.body) {
    AX_TRY(parse_text(*op.body, node));
  } else {
    for (size_t i = 0; i < operands; ++i) node.add_input(fmt::format("${}", i));
    for (size_t i = 0; i < results; ++i) node.add_output(fmt::format("%{}", i));
  }
  node.set_op_type(op.type);
  if (!op.domain.empty()) node.set_domain(op.domain);

  onnx::ModelProto library;
  if (op.functions) AX_TRY(parse_text(*op.functions, library));
  onnx::OperatorSetIdProto& own = *library.add_opset_import();
  own.set_domain(op.domain);
  own.set_version(std::max<int64_t>(op.version, 1));
  for (const onnx::OperatorSetIdProto& opset : library.opset_import()) {
    const auto same = [&](const auto& other) { return plain_domain(other.domain()) == plain_domain(opset.domain()); };
    if (std::ranges::none_of(model.opset_import(), same)) *model.add_opset_import() = opset;
  }
  for (const onnx::FunctionProto& function : library.functions()) {
    const auto same = [&](const auto& other) {
      return other.name() == function.name() && other.domain() == function.domain() &&
             other.overload() == function.overload();
    };
    if (std::ranges::none_of(model.functions(), same)) *model.add_functions() = function;
  }
  return node;
}

}  // namespace axcheck
