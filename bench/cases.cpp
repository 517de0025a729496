#include "cases.h"

#include <boost/algorithm/string.hpp>

#include "axcheck/io/graph_files.h"
#include "axcheck/ir/infer.h"
#include "axcheck/ir/scanner.h"
#include "sheet.h"

namespace axcheck::bench {
namespace {

Result<Spelled> integers_in(const std::string& cell) {
  const std::string entries = boost::trim_copy_if(cell, boost::is_any_of("[]()"));
  Spelled values;
  for (Scanner in(entries); !in.at_end(); in.accept(",")) {
    if (values.size() == kMaxRank) return invalid("'{}' has more than {} entries", cell, kMaxRank);
    values.push_back(AX_TRY(in.integer()));
    in.accept(".0");  // how a column of single numbers with a gap in it is saved
  }
  return values;
}

bool has_kernel(const Op& op) {
  return is<Permute>(op) || (is<Reduce>(op) && std::get<Reduce>(op).kind != Reduce::Kind::argmax);
}

Result<KernelCase> read_case(std::map<std::string, std::string> row) {
  const DType dtype = AX_TRY(modelled_dtype_named(boost::to_lower_copy(row["dtype"])));
  const Spelled extents = AX_TRY(within("shape", integers_in(row["shape"])));
  if (!row.contains("perm") && !row.contains("axes")) return invalid("there is no column 'perm' or 'axes'");
  const Spelled axes = AX_TRY(integers_in(row["perm"].empty() ? row["axes"] : row["perm"]));
  const Op op = op_named(boost::to_lower_copy(row["op"])).value_or(Op());
  if (!has_kernel(op)) return invalid("there is no kernel for op '{}'", row["op"]);
  return make_case(row["name"].empty() ? row["op"] : row["name"], {dtype, Shape(extents.begin(), extents.end())}, op,
                   axes);
}

}  // namespace

Result<KernelCase> make_case(std::string name, const Type& source, Op op, Spelled axes) {
  AX_TRY(check_size(source.shape));
  std::optional<Reduce::Kind> reduction;
  if (const auto* reduce = std::get_if<Reduce>(&op)) {
    reduction = reduce->kind;
    op = with_axes({*reduction, {}, true}, AX_TRY(normalize_axes(axes, source.rank(), AxisPolicy::strict)));
    axes = std::get<Reduce>(op).axes;
  } else {
    axes = AX_TRY(normalize(Permute{axes}, source.rank(), Dialect::aten)).spelled();
    op = Permute{axes};
  }
  Types results;
  AX_TRY(infer(op, {&source}, Dialect::onnx, results));
  return KernelCase{std::move(name), op, source, results[0], reduction, {axes.begin(), axes.end()}};
}

Result<KernelCases> cases_in_model(const std::filesystem::path& path, const Binding& sizes) {
  const Graph symbolic = AX_TRY(load_graph(path));
  const std::vector<std::string> symbols = input_symbols(symbolic);
  for (const auto& [symbol, size] : sizes) {
    if (!std::ranges::contains(symbols, symbol)) return invalid("{}: it has no extent '{}'", path.string(), symbol);
  }
  Binding all = sizes;
  for (const std::string& symbol : symbols) {
    if (all.find(symbol) == nullptr) all.set(symbol, 1);
  }
  const Graph graph = AX_TRY(within(path.string(), bind_symbols(symbolic, all)));
  const std::vector<bool> constant = constant_nodes(graph);
  KernelCases cases;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (constant[id] || !has_kernel(node.op)) continue;
    const Type& source = graph.type(node.inputs[0]);
    if (!source.is_modelled() || !source.shape.is_static()) continue;
    const Spelled axes = is<Permute>(node.op) ? normalize(*node.as<Permute>(), source.rank(), graph.dialect)->spelled()
                                              : normalize(*node.as<Reduce>(), source.rank(), graph.dialect)->spelled();
    KernelCase row = AX_TRY(make_case(name_of(graph, id), source, node.op, axes));
    const auto is_same = [&](const KernelCase& other) { return other.op == row.op && other.source == row.source; };
    if (std::ranges::none_of(cases, is_same)) cases.push_back(std::move(row));
  }
  if (cases.empty()) return invalid("{}: it has no permute or reduction of a known shape", path.string());
  return cases;
}

Result<KernelCases> read_cases(const std::filesystem::path& path) {
  KernelCases cases;
  for (const SheetRow& row : AX_TRY(read_sheet(path, "shape")))
    cases.push_back(AX_TRY(within(fmt::format("{}: line {}", path.string(), row.line), read_case(row.cells))));
  if (cases.empty()) return invalid("{}: the table has no cases", path.string());
  return cases;
}

}  // namespace axcheck::bench
