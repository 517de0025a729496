#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "axcheck/ir/result.h"

namespace axcheck {

/// A stretch of a file, which is read only when and where it is used. Copies keep the file mapped.
struct Mapping {
  std::shared_ptr<std::byte[]> data;
  size_t size = 0;

  std::string_view text() const { return {reinterpret_cast<const char*>(data.get()), size}; }
  Mapping part(size_t offset, size_t length) const { return {{data, data.get() + offset}, length}; }
};

/// Fails on the few lines that Git leaves in the place of a large file.
Status check_is_fetched(std::string_view bytes);

/// The whole of a regular file, to read.
Result<Mapping> map_file(const std::filesystem::path& path);

/// If `owner` is part of a mapping, gives up the memory that `bytes` take. They are read again when next used.
void release_pages(const std::shared_ptr<std::byte[]>& owner, std::span<const std::byte> bytes);

}  // namespace axcheck
