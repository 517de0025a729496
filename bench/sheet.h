#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include "axcheck/ir/result.h"

namespace axcheck::bench {

struct SheetRow {
  size_t line;
  /// By the name of the column, in lower case.
  std::map<std::string, std::string> cells;
};

/// The rows of a table as a spreadsheet saves it. The header is the first line that has `key` for a column, and the
/// separator is the comma, semicolon or tab beside that.
Result<std::vector<SheetRow>> read_sheet(const std::filesystem::path& path, const std::string& key);

}  // namespace axcheck::bench
