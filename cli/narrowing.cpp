#include "narrowing.h"

#include <boost/algorithm/string/predicate.hpp>

#include "axcheck/ir/scanner.h"
#include "axcheck/onnx/onnx.h"

namespace axcheck::cli {
namespace {

Result<std::vector<std::string_view>> read_ops(const std::vector<std::string>& words) {
  const std::vector<OpNames> table = op_names();
  const bool only_removes = std::ranges::all_of(words, [](const std::string& word) { return word.starts_with('-'); });
  std::vector<std::string_view> names;
  if (only_removes) names.append_range(table | std::views::transform(&OpNames::own));
  for (const std::string& word : words) {
    const std::string_view name = std::string_view(word).substr(word.starts_with('-') ? 1 : 0);
    // "Max" and "max" are different ops, so an exact match comes first.
    auto matches = table | std::views::filter([&](const OpNames& op) { return name == op.own || name == op.onnx; }) |
                   std::ranges::to<std::vector>();
    if (matches.empty())
      std::ranges::copy_if(table, std::back_inserter(matches),
                           [&](const OpNames& op) { return boost::iequals(name, op.onnx); });
    if (matches.empty()) return invalid("--ops: axcheck does not model '{}'", name);
    for (const OpNames& op : matches) {
      std::erase(names, op.own);
      if (!word.starts_with('-')) names.push_back(op.own);
    }
  }
  if (names.empty()) return invalid("--ops leaves no op");
  return names;
}

Status read_ranks(const std::string& text, GeneratorOptions& generator) {
  Scanner in(text);
  const int64_t least = in.integer().value_or(-1);
  const int64_t most = in.accept("-") ? in.integer().value_or(-1) : least;
  if (least < 0 || most < least || most > kMaxRank || !in.at_end())
    return invalid("--ranks takes a rank or a range from 0 to {}, such as 2-4, not '{}'", kMaxRank, text);
  generator.least_rank = static_cast<int>(least);
  generator.most_rank = static_cast<int>(most);
  return {};
}

}  // namespace

Status apply_limits(const Limits& limits, GeneratorOptions& generator) {
  if (!limits.ops.empty()) {
    generator.op_names = AX_TRY(read_ops(limits.ops));
    generator.styles.clear();  // some styles bring in other ops
  }
  if (!limits.types.empty()) generator.types.clear();
  for (const std::string& word : limits.types)
    generator.types.push_back(AX_TRY(within("--types", modelled_dtype_named(word))));
  for (const int opset : limits.opsets) {
    if (opset < kOldestOpset || opset > newest_opset())
      return invalid("--opset takes {} to {}, not {}", kOldestOpset, newest_opset(), opset);
  }
  if (!limits.opsets.empty()) generator.opsets = limits.opsets;
  return limits.ranks.empty() ? Status() : read_ranks(limits.ranks, generator);
}

}  // namespace axcheck::cli
