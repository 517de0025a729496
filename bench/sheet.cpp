#include "sheet.h"

#include <boost/algorithm/string.hpp>
#include <boost/tokenizer.hpp>

#include "axcheck/io/files.h"

namespace axcheck::bench {
namespace {

std::vector<std::string> cells_of(const std::string& record, char separator) {
  const boost::escaped_list_separator<char> format("", std::string(1, separator), "\"");
  std::vector<std::string> cells;
  for (const std::string& cell : boost::tokenizer(record, format)) cells.push_back(boost::trim_copy(cell));
  return cells;
}

}  // namespace

Result<std::vector<SheetRow>> read_sheet(const std::filesystem::path& path, const std::string& key) {
  std::vector<std::string> lines;
  boost::split(lines,
               boost::replace_all_copy(boost::erase_first_copy(AX_TRY(read_file(path)), "\xEF\xBB\xBF"), "\r\n", "\n"),
               boost::is_any_of("\r\n"));
  std::vector<std::string> header;
  char separator = 0;
  size_t next = 0;
  for (; next < lines.size() && separator == 0; ++next) {
    for (const char candidate : {',', ';', '\t'}) {
      std::vector<std::string> names = cells_of(boost::to_lower_copy(lines[next]), candidate);
      if (names.size() > 1 && std::ranges::contains(names, key)) header = std::move(names), separator = candidate;
    }
  }
  if (separator == 0)
    return invalid("{}: no line is a header with a column '{}'; the file must be CSV in UTF-8", path.string(), key);

  std::vector<SheetRow> rows;
  while (next < lines.size()) {
    SheetRow row{next + 1};
    std::string record = lines[next++];
    while (std::ranges::count(record, '"') % 2 == 1) {
      if (next == lines.size()) return invalid("{}: line {}: a quote is not closed", path.string(), row.line);
      record += '\n' + lines[next++];
    }
    const std::vector<std::string> cells = cells_of(record, separator);
    for (size_t i = 0; i < header.size(); ++i) row.cells.emplace(header[i], i < cells.size() ? cells[i] : "");
    if (!std::ranges::all_of(cells, &std::string::empty)) rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace axcheck::bench
