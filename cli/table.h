#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

namespace axcheck::cli {

using Row = std::vector<std::string>;

/// Lines up rows of equal length. The first `text_columns` go to the left, and the rest, being numbers, to the right.
inline std::string table_text(const std::vector<Row>& rows, size_t text_columns) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      text += i < text_columns ? fmt::format("{:<{}}", row[i], widths[i]) : fmt::format("{:>{}}", row[i], widths[i]);
      text += i + 1 < row.size() ? "  " : "\n";
    }
  }
  return text;
}

}  // namespace axcheck::cli
