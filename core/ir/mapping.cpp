#include "axcheck/ir/mapping.h"

#include <fmt/os.h>
#include <sys/mman.h>
#include <unistd.h>

namespace axcheck {
namespace {

struct Unmapper {
  size_t size;
  void operator()(std::byte* data) const { munmap(data, size); }
};

}  // namespace

Status check_is_fetched(std::string_view bytes) {
  if (bytes.starts_with("version https://git-lfs"))
    return invalid("this is a Git LFS pointer; run `git lfs pull` to get the data");
  return {};
}

Result<Mapping> map_file(const std::filesystem::path& path) {
  try {
    const fmt::file file(path.string(), fmt::file::RDONLY);
    const auto size = static_cast<size_t>(file.size());
    if (size == 0) return Mapping();
    void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
    if (data == MAP_FAILED) throw std::system_error(errno, std::generic_category());
    return Mapping{{static_cast<std::byte*>(data), Unmapper{size}}, size};
  } catch (const std::system_error& error) {
    return invalid("cannot read it: {}", error.code().message());
  }
}

void release_pages(const std::shared_ptr<std::byte[]>& owner, std::span<const std::byte> bytes) {
  if (std::get_deleter<Unmapper>(owner) == nullptr) return;
  const size_t into_page = reinterpret_cast<uintptr_t>(bytes.data()) % getpagesize();
  madvise(const_cast<std::byte*>(bytes.data() - into_page), bytes.size() + into_page, MADV_DONTNEED);
}

}  // namespace axcheck
