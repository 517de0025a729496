#include <fmt/ranges.h>
#include <chrono>
#include <set>

#include "axcheck/eval/fold.h"
#include "axcheck/execute/execute.h"
#include "axcheck/io/files.h"
#include "axcheck/io/npy.h"
#include "axcheck/onnx/onnx.h"
#include "commands.h"
#include "targets.h"

namespace axcheck::cli {
namespace {

Result<Tensor> load_input(const Path& path, DType wanted) {
  Tensor data = AX_TRY(within(path.string(), decode_npy(AX_TRY(read_file(path)))));
  if (wanted != DType::bf16 || data.dtype() != DType::f32) return data;
  return AX_TRY(run_op(Cast{wanted}, {&data}, Dialect::onnx, {kMaxElements})).front();  // NumPy has no bf16
}

/// Each word is NAME=FILE, or a FILE for the next input that has none.
Result<Feeds> read_feeds(const Graph& graph, const std::vector<std::string>& words) {
  const std::vector<NodeId> inputs = graph.inputs();
  const auto input_name = [&](NodeId id) { return name_of(graph, id); };
  Feeds feeds;
  std::vector<std::string> unnamed;
  for (const std::string& word : words) {
    const auto named = std::ranges::find_if(inputs, [&](NodeId id) { return word.starts_with(input_name(id) + '='); });
    if (named != inputs.end()) {
      feeds.insert_or_assign(input_name(*named), AX_TRY(load_input(word.substr(input_name(*named).size() + 1),
                                                                   graph.type({*named}).dtype)));
    } else if (word.contains('=') && !std::filesystem::exists(word)) {
      return invalid("'{}' names no input; the graph has {}", word,
                     fmt::join(inputs | std::views::transform(input_name), ", "));
    } else {
      unnamed.push_back(word);
    }
  }
  for (const std::string& file : unnamed) {
    const auto next = std::ranges::find_if(inputs, [&](NodeId id) { return !feeds.contains(input_name(id)); });
    if (next == inputs.end()) return invalid("{}: the graph has only {} inputs", file, inputs.size());
    feeds.emplace(input_name(*next), AX_TRY(load_input(file, graph.type({*next}).dtype)));
  }
  return feeds;
}

std::string preview(const Tensor& tensor) {
  constexpr int64_t kShown = 8;
  std::vector<std::string> elements;
  for (int64_t i = 0; i < std::min(tensor.size(), kShown); ++i)
    elements.push_back(format_element(tensor.dtype(), tensor.at(i)));
  return fmt::format("{{{}{}}}", fmt::join(elements, ", "), tensor.size() > kShown ? ", ..." : "");
}

}  // namespace

Result<Printed> run_graph_command(const Arguments& arguments) {
  const Graph loaded = AX_TRY(graph_in(arguments.graph, arguments.target));
  const Graph graph = resolve_opaque_ops(loaded).value_or(loaded);
  const bool to_file = extension_of(arguments.out) == ".npy";
  if (to_file && graph.outputs.size() > 1)
    return invalid("{}: it has {} outputs, so -o takes a folder", arguments.graph, graph.outputs.size());
  const Feeds feeds = AX_TRY(read_feeds(graph, arguments.inputs));
  const auto start = std::chrono::steady_clock::now();
  const std::vector<Tensor> outputs = AX_TRY(within(arguments.graph, execute(graph, feeds)));

  Printed printed;
  printed.json["seconds"] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  std::set<std::string> stems;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string name = graph.outputs[i].name.empty() ? fmt::format("output_{}", i) : graph.outputs[i].name;
    if (!outputs[i].type().is_modelled())
      return invalid("{}: output '{}' is {}, which cannot be saved", arguments.graph, name, outputs[i].type());
    std::string stem = file_name_for(name);
    while (!stems.insert(stem).second) stem += '_';
    const Path path = to_file || arguments.out.empty() ? Path(arguments.out) : Path(arguments.out) / (stem + ".npy");
    if (!path.empty()) AX_TRY(write_file(path, encode_npy(outputs[i])));
    printed.text += fmt::format("{} = {} {}\n", name, outputs[i].type(),
                                path.empty() ? preview(outputs[i]) : "in " + path.string());
    printed.json["outputs"].push_back({{"name", name},
                                       {"type", format_as(outputs[i].type())},
                                       {"path", path.empty() ? nlohmann::json() : nlohmann::json(path.string())}});
  }
  return printed;
}

}  // namespace axcheck::cli
