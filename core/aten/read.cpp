#include "axcheck/aten/call.h"
#include "axcheck/ir/infer.h"

namespace axcheck {
namespace {

using nlohmann::json;

/// Visits the name in each reference to a tensor or a size.
void for_each_reference(auto& part, const auto& visit) {
  if (part.is_object() && part.contains("v") && part["v"].is_string()) return visit(part["v"]);
  if (!part.is_structured()) return;
  for (auto& item : part) for_each_reference(item, visit);
}

class Reader {
 public:
  Reader(const Calls& calls, Declarations declared) : calls_(calls), declared_(declared) {
    scope_.graph.dialect = Dialect::aten;
  }

  Result<Graph> run() && {
    for (const auto& [symbol, hint] : calls_.listing.at("hints").items())
      scope_.graph.hints.set(symbol, hint.get<int64_t>());
    // A tracer takes every result of a call, whether or not anything reads it.
    std::unordered_set<std::string> used;
    for_each_reference(calls_.listing, [&](const json& name) { used.insert(name.get<std::string>()); });
    const auto is_needed = [&](const json& node) { return node["op"] != "getitem" || used.contains(node.at("name")); };
    auto nodes = calls_.listing.at("nodes") | std::views::filter(is_needed);
    for (const json& node : nodes) {
      if (node["op"] == "getitem") {
        size_t& needed = results_needed_[node["args"]["of"].value("v", "")];
        needed = std::max(
            needed, node["args"]["index"].is_number_unsigned() ? node["args"]["index"].get<size_t>() + 1 : SIZE_MAX);
      }
    }
    for (const json& node : nodes) {
      AX_TRY(within(fmt::format("node '{}' ({})", node.at("name").get<std::string>(), node.at("op").get<std::string>()),
                    read(node)));
    }
    for (const json& output : calls_.listing.at("outputs")) {
      const auto found = output.contains("v") ? scope_.tensors.find(output["v"]) : scope_.tensors.end();
      if (found == scope_.tensors.end()) return unmodelled("an output is not a tensor");
      for (const Value value : found->second) scope_.graph.outputs.push_back({value});
    }
    AX_TRY(validate(scope_.graph));
    return without_dead_nodes(std::move(scope_.graph));
  }

 private:
  Status read(const json& node) {
    const std::string name = node["name"];
    const std::string op = node["op"];
    const size_t first = scope_.graph.nodes.size();
    if (op == "input") {
      scope_.tensors[name] = {
          scope_.graph.add_input(node.value("known_as", name), AX_TRY(type_from(node.at("types").at(0))))};
    } else if (op == "constant") {
      scope_.tensors[name] = {scope_.graph.add_constant(AX_TRY(data_of(node)))};
    } else {
      AX_TRY(check_references(node.at("args")));
      Result<std::optional<Values>> results = modelled(op, name, node);
      if (!results && !results.error().unmodelled) return std::unexpected(results.error());
      if (!results) results = AX_TRY(opaque(node));
      if (*results) scope_.tensors[name] = std::move(**results);
    }
    for (Node& added : scope_.graph.nodes | std::views::drop(first)) {
      const bool is_last = &added == &scope_.graph.nodes.back();
      if (!is<Input>(added.op))
        added.label = std::make_shared<Label>("", std::vector<std::string>(is_last ? 1 : 0, name));
    }
    return {};
  }

  Status check_references(const json& args) const {
    Status status;
    for_each_reference(args, [&](const json& name) {
      if (!scope_.tensors.contains(name) && !scope_.sizes.contains(name))
        status = invalid("it reads '{}', which is not defined before it", name.get<std::string>());
    });
    return status;
  }

  /// Nothing for a size, which goes into the scope by itself.
  Result<std::optional<Values>> modelled(const std::string& op, const std::string& name, const json& node) try {
    const json& args = node["args"];
    CallReader in(scope_, args);
    if (op == "getitem") {
      const Values& list = scope_.tensors.at(args["of"]["v"]);
      const int64_t index = in.integer("index") + (in.integer("index") < 0 ? std::ssize(list) : 0);
      in.require(index >= 0 && index < std::ssize(list), "the index is out of range");
      return Values{list[index]};
    }
    if (op.starts_with("operator.") || op == "aten.sym_size.int") {
      scope_.sizes[name] = size(op, in);
      return std::nullopt;
    }
    const auto declaration = std::ranges::find(declared_, op, &Declaration::name);
    Values results =
        declaration != declared_.end() ? Values{declared(*declaration, node, in)} : read_modelled_call(op, in);
    in.support(op.contains("split") || results_needed_[name] <= results.size() || results_needed_[name] == SIZE_MAX);
    return results;
  } catch (const Error& error) {
    return std::unexpected(error);
  } catch (const std::exception&) {
    return unmodelled("it is another overload, with other arguments");
  }

  static Extent size(std::string_view op, CallReader& in) {
    if (op == "aten.sym_size.int") return in.shape(in.tensor())[in.axis("dim", in.tensor())];
    const Extent a = in.extent(in["0"]);
    const Extent b = in.extent(in["1"]);
    const std::optional<Extent> result = op == "operator.add"        ? a + b
                                         : op == "operator.sub"      ? a - b
                                         : op == "operator.mul"      ? a * b
                                         : op == "operator.floordiv" ? divide(a, b)
                                                                     : std::nullopt;
    in.support(result.has_value());
    return *result;
  }

  static Value declared(const Declaration& declaration, const json& node, CallReader& in) {
    json args = node["args"];
    for (const std::string name : node.value("defaulted", json::array())) {
      if (!json::parse(declaration.arguments).contains(name)) args.erase(name);
    }
    Values operands;
    for (const std::string& name : declaration.operands) {
      operands.push_back(in.tensor(name.c_str()));
      args.erase(name);
    }
    if (declaration.family == Declaration::Family::permute)
      return in.add(Permute{in.integers(declaration.axis.c_str()), declaration.name}, operands);
    const int64_t axis = in.integer(declaration.axis.c_str());
    args.erase(declaration.axis);
    in.support(!args.dump().contains("\"v\":"));
    Composite op = declaration.op(args.dump(), axis);
    for (const json& value : args) {
      if (value.contains("dtype") && declaration.result_type != DType::unknown && is_integer(declaration.result_type))
        op.set("to", value["dtype"].get<std::string>());
    }
    return in.add(std::move(op), operands);
  }

  Result<std::optional<Values>> opaque(const json& node) {
    Node added{Opaque{.type = node["op"], .domain = "torch", .random = node.value("random", false)}};
    if (node.value("mutates", false)) return unmodelled("it changes a tensor in place; functionalize the graph first");
    json args = node["args"];
    const auto number = [&](json& name) {
      const auto size = scope_.sizes.find(name);
      added.inputs.push_back(size != scope_.sizes.end() ? *scope_.graph.add(Extents{{size->second}, true}, {})
                                                        : scope_.tensors.at(name).front());
      name = added.inputs.size() - 1;
    };
    for (json& value : args) for_each_reference(value, number);
    std::get<Opaque>(added.op).body = args.dump();
    for (const json& type : node.at("types")) added.results.push_back(AX_TRY(type_from(type)));
    if (added.results.empty()) added.results.push_back({DType::unknown, {}, false});
    return CallReader(scope_, args).results_of(scope_.graph.append(std::move(added)));
  }

  static Result<Type> type_from(const json& described) {
    Type type{dtype_named(described.value("dtype", "")).value_or(DType::unknown),
              {},
              described.contains("shape") && described["shape"].size() <= kMaxRank};
    for (const json& extent : type.ranked ? described["shape"] : json::array()) {
      type.shape.push_back(extent.is_number()
                               ? Extent(extent.get<int64_t>())
                               : Extent::symbol(extent.is_string() ? extent.get<std::string>() : extent.dump()));
    }
    AX_TRY(check_size(type.shape));
    return type;
  }

  Result<Tensor> data_of(const json& node) const {
    const Type type = AX_TRY(type_from(node.at("types").at(0)));
    if (!type.is_modelled() || !type.shape.is_static()) return unmodelled("a constant of its type is not modelled");
    const size_t size = type.shape.elements().value() * size_of(type.dtype);
    const size_t offset = node.at("data");
    if (offset > calls_.data.size() || size > calls_.data.size() - offset) return invalid("its data is cut short");
    return Tensor::copy_of(type, std::as_bytes(std::span(calls_.data).subspan(offset, size)));
  }

  const Calls& calls_;
  Declarations declared_;
  Scope scope_;
  std::unordered_map<std::string, size_t> results_needed_;
};

}  // namespace

Result<Graph> read_calls(const Calls& calls, Declarations declared) try {
  return Reader(calls, declared).run();
} catch (const nlohmann::json::exception& error) {
  return unmodelled("the calls are malformed: {}", error.what());
}

}  // namespace axcheck
