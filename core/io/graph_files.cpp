#include "axcheck/io/graph_files.h"

#include <boost/scope/scope_exit.hpp>

#include "axcheck/ir/text.h"
#include "axcheck/onnx/onnx.h"

namespace axcheck {
namespace {

namespace fs = std::filesystem;

std::unexpected<Error> unknown_format(const Path& path) {
  return invalid("{}: a graph's file name ends in .onnx or .axg", path.string());
}

bool is_text(const Path& path) { return extension_of(path) == ".axg"; }

Result<Graph> decode_graph(std::string_view bytes, const Path& path) {
  if (!is_graph_file(path)) return unknown_format(path);
  return within(path.string(), is_text(path) ? parse_graph(bytes) : import_onnx(bytes, fs::absolute(path)));
}

Path unused_weights_file(const Path& model) {
  Path path = model.string() + ".data";
  for (int number = 1; fs::exists(path); ++number) path = fmt::format("{}.{}.data", model.string(), number);
  return path;
}

}  // namespace

bool is_graph_file(const Path& path) { return is_text(path) || extension_of(path) == ".onnx"; }

Result<Graph> load_graph(const Path& path) {
  if (!is_graph_file(path) && fs::exists(path)) return unknown_format(path);
  if (is_text(path) || !fs::is_regular_file(path)) return decode_graph(AX_TRY(read_file(path)), path);
  return within(path.string(),
                map_file(path).and_then([&](const Mapping& file) { return import_onnx(file, fs::absolute(path)); }));
}

Status save_graph(const Graph& graph, const Path& path, const std::function<bool(Graph)>& approve) {
  if (!is_graph_file(path)) return unknown_format(path);
  Path weights;
  const boost::scope::scope_exit clean_up([&] {
    std::error_code ignored;
    fs::remove(weights, ignored);
  });
  std::string bytes;
  if (!is_text(path) && needs_external_data(graph)) {
    weights = unused_weights_file(path);
    SplitModel split = AX_TRY(within(path.string(), export_onnx(graph, weights.filename())));
    AX_TRY(write_file(weights, split.weights));
    bytes = std::move(split.model);
  } else {
    bytes = is_text(path) ? to_text(graph) : AX_TRY(within(path.string(), export_onnx(graph)));
  }
  if (approve && !approve(AX_TRY(decode_graph(bytes, path)))) return {};
  AX_TRY(write_file(path, bytes));
  weights.clear();
  return {};
}

}  // namespace axcheck
