#include "cases.h"

#include <boost/algorithm/string.hpp>
#include <boost/tokenizer.hpp>

#include "axcheck/io/files.h"
#include "axcheck/ir/infer.h"
#include "axcheck/ir/scanner.h"

namespace axcheck::bench {
namespace {

using Row = std::map<std::string, std::string>;

Result<std::vector<std::string>> cells_of(const std::string& line) {
  std::vector<std::string> cells;
  try {
    for (const std::string& cell : boost::tokenizer<boost::escaped_list_separator<char>>(line)) {
      cells.push_back(boost::trim_copy(cell));
    }
  } catch (const boost::escaped_list_error& error) {
    return invalid("{}", error.what());
  }
  return cells;
}

Result<Spelled> integers_in(const std::string& cell) {
  Spelled values;
  for (Scanner in(cell); !in.at_end(); in.accept(",")) {
    if (values.size() == kMaxRank) return invalid("'{}' has more than {} entries", cell, kMaxRank);
    values.push_back(AX_TRY(in.integer()));
  }
  return values;
}

Result<KernelCase> read_case(Row row) {
  const std::optional<DType> dtype = dtype_named(row["dtype"]);
  if (!dtype || !is_modelled(*dtype)) return invalid("unknown dtype '{}'", row["dtype"]);
  const Spelled extents = AX_TRY(within("shape", integers_in(row["shape"])));
  KernelCase read{row["name"], {*dtype, Shape(extents.begin(), extents.end())}};
  AX_TRY(check_size(read.source.shape));

  Spelled axes = AX_TRY(integers_in(row["perm"].empty() ? row["axes"] : row["perm"]));
  Op op = op_named(row["op"]).value_or(Op());
  if (auto* reduce = std::get_if<Reduce>(&op); reduce != nullptr && reduce->kind != Reduce::Kind::argmax) {
    read.reduction = reduce->kind;
    op = with_axes({reduce->kind, {}, true}, AX_TRY(normalize_axes(axes, read.source.rank(), AxisPolicy::strict)));
    axes = std::get<Reduce>(op).axes;
  } else if (is<Permute>(op)) {
    axes = AX_TRY(normalize(Permute{axes}, read.source.rank(), Dialect::aten)).spelled();
    op = Permute{axes};
  } else {
    return invalid("there is no kernel for op '{}'", row["op"]);
  }
  Types results;
  AX_TRY(infer(op, {&read.source}, Dialect::aten, results));
  read.result = results[0];
  read.axes.assign(axes.begin(), axes.end());
  return read;
}

}  // namespace

Result<std::vector<KernelCase>> read_cases(const std::filesystem::path& path) {
  std::vector<std::string> lines;
  boost::split(lines, boost::erase_first_copy(AX_TRY(read_file(path)), "\xEF\xBB\xBF"), boost::is_any_of("\n"));
  std::vector<std::string> header;
  std::vector<KernelCase> cases;
  for (const auto [index, line] : std::views::enumerate(lines)) {
    const std::string place = fmt::format("{}: line {}", path.string(), index + 1);
    const std::vector<std::string> cells = AX_TRY(within(place, cells_of(line)));
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    if (header.empty()) {
      header = cells;
      continue;
    }
    Row row;
    for (const auto& [column, cell] : std::views::zip(header, cells)) row[boost::to_lower_copy(column)] = cell;
    cases.push_back(AX_TRY(within(place, read_case(row))));
  }
  if (cases.empty()) return invalid("{}: the table has no cases", path.string());
  return cases;
}

}  // namespace axcheck::bench
