#include "axcheck/io/files.h"

#include <fmt/os.h>
#include <unistd.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/scope/scope_exit.hpp>

#include <random>
#include "axcheck/ir/quoting.h"

namespace axcheck {
namespace {

namespace fs = std::filesystem;

/// Runs file operations that throw, and reports what the system said.
template <class Work>
auto attempt(const Path& path, std::string_view verb, Work work) -> Result<decltype(work())> {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      return work(), Status();
    } else {
      return work();
    }
  } catch (const std::system_error& error) {
    return invalid("{}: cannot {} it: {}", path.string(), verb, error.code().message());
  }
}

void write_through(const Path& path, std::span<const std::string_view> parts,
                   Durability durability = Durability::lasting) {
  fmt::file file(path.string(), fmt::file::WRONLY | fmt::file::CREATE | fmt::file::TRUNC);
  for (std::string_view bytes : parts) {
    while (!bytes.empty()) bytes.remove_prefix(file.write(bytes.data(), bytes.size()));
  }
  if (durability == Durability::lasting && fsync(file.descriptor()) != 0 && errno != EINVAL)
    throw std::system_error(errno, std::generic_category());
  file.close();
}

/// Processes on several machines may share a folder, so their numbers would not do.
Path hidden_beside(const Path& path) {
  thread_local std::random_device device;
  return path.parent_path() / fmt::format(".axcheck-{:08x}{:08x}.tmp", device(), device());
}

/// Lets `fill` make something beside `path`, and then moves it there.
template <class Fill>
void replace(const Path& path, Fill fill) {
  const Path target = fs::weakly_canonical(fs::absolute(path));
  fs::create_directories(target.parent_path());
  const Path draft = hidden_beside(target);
  const boost::scope::scope_exit clean_up([&] {
    std::error_code ignored;
    fs::remove_all(draft, ignored);
  });
  fill(draft, target);
  if (!fs::is_directory(draft) || !fs::is_directory(target)) return fs::rename(draft, target);
  // A folder cannot be renamed over another, and removing the old one first would leave a moment with neither.
  std::set<Path> stale(std::from_range, entries_of(target));
  for (const Path& file : entries_of(draft)) {
    fs::rename(file, target / file.filename());
    stale.erase(target / file.filename());
  }
  for (const Path& file : stale) fs::remove_all(file);
}

Status write_parts(const Path& path, std::span<const std::string_view> parts, Durability durability) {
  return attempt(path, "write", [&] {
    // Renaming over a device or a pipe would replace it.
    if (fs::exists(path) && !fs::is_regular_file(path)) return write_through(path, parts);
    replace(path, [&](const Path& draft, const Path& target) {
      write_through(draft, parts, durability);
      if (fs::exists(target)) fs::permissions(draft, fs::status(target).permissions());
    });
  });
}

}  // namespace

Result<std::string> read_file(const Path& path) {
  return attempt(path, "read", [&] {
    constexpr size_t kChunk = 4096;
    fmt::file file(path.string(), fmt::file::RDONLY);
    std::string bytes(fs::is_regular_file(path) ? file.size() + 1 : kChunk, '\0');
    size_t filled = 0;
    while (const size_t count = file.read(&bytes[filled], bytes.size() - filled)) {
      filled += count;
      if (filled == bytes.size()) bytes.resize(2 * filled);
    }
    bytes.resize(filled);
    return bytes;
  });
}

Status write_file(const Path& path, std::string_view bytes, Durability durability) {
  return write_parts(path, {&bytes, 1}, durability);
}

Status write_file(const Path& path, std::span<const Mapping> parts) {
  return write_parts(path, parts | std::views::transform(&Mapping::text) | std::ranges::to<std::vector>(),
                     Durability::lasting);
}

Status write_folder(const Path& path, const std::map<std::string, std::string>& files) {
  return attempt(path, "write", [&] {
    replace(path, [&](const Path& draft, const Path& /*target*/) {
      fs::create_directory(draft);
      for (const auto& [name, bytes] : files) write_through(draft / name, std::array{std::string_view(bytes)});
    });
  });
}

Status remove_whole(const Path& path) {
  return attempt(path, "remove", [&] {
    const Path hidden = hidden_beside(path);
    if (fs::exists(path)) fs::rename(path, hidden);
    fs::remove_all(hidden);
  });
}

std::vector<Path> entries_of(const Path& folder) {
  std::vector<Path> entries;
  if (!fs::is_directory(folder)) return entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (!entry.path().filename().string().starts_with('.')) entries.push_back(entry);
  }
  std::ranges::sort(entries);
  return entries;
}

std::string extension_of(const Path& path) { return boost::to_lower_copy(path.extension().string()); }

std::string file_name_for(std::string_view text) {
  constexpr size_t kLongest = 80;
  std::string name(text.substr(0, kLongest));
  std::ranges::replace_if(name, [](char c) { return !continues_word(c) && c != '-'; }, '_');
  return name.empty() || name.starts_with('.') || name.starts_with('-') ? '_' + name : name;
}

}  // namespace axcheck
