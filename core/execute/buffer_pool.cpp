#include "axcheck/execute/buffer_pool.h"

#include <sys/mman.h>

#include <boost/align/aligned_alloc.hpp>
#include <boost/align/aligned_delete.hpp>
#include <map>
#include <mutex>

namespace axcheck {
namespace {

using Bytes = std::unique_ptr<std::byte, boost::alignment::aligned_delete>;

Bytes allocate(size_t size) {
  constexpr size_t kLine = 64;
  constexpr size_t kHugePage = 2 << 20;
  const bool is_huge = size >= 2 * kHugePage;
  Bytes bytes(static_cast<std::byte*>(boost::alignment::aligned_alloc(is_huge ? kHugePage : kLine, size)));
  if (!bytes) throw std::bad_alloc();
  if (is_huge) madvise(bytes.get(), size, MADV_HUGEPAGE);  // only a hint
  return bytes;
}

}  // namespace

struct BufferPool::Shelf {
  std::mutex mutex;
  std::multimap<size_t, Bytes> by_size;

  /// The smallest buffer that fits, unless most of it would go to waste. A new buffer replaces the largest that is too
  /// small, so that the shelf does not fill up with sizes that have been outgrown.
  std::pair<size_t, Bytes> take(size_t size) {
    constexpr size_t kMostWaste = 4;
    const std::scoped_lock lock(mutex);
    const auto fit = by_size.lower_bound(size);
    if (fit != by_size.end() && fit->first <= kMostWaste * size) {
      auto entry = by_size.extract(fit);
      return {entry.key(), std::move(entry.mapped())};
    }
    if (fit != by_size.begin() && kMostWaste * std::prev(fit)->first >= size) by_size.erase(std::prev(fit));
    return {size, allocate(size)};
  }
};

BufferPool::BufferPool() : shelf_(std::make_shared<Shelf>()) {}

Tensor BufferPool::take(const Type& type) {
  constexpr size_t kSmallest = 1024;
  const size_t size = type.shape.elements().value() * size_of(type.dtype);
  if (size < kSmallest) return {type.dtype, type.shape};
  auto [capacity, bytes] = shelf_->take(size);
  const auto give_back = [capacity, home = std::weak_ptr(shelf_)](std::byte* data) {
    Bytes returned(data);
    if (const std::shared_ptr<Shelf> shelf = home.lock()) {
      const std::scoped_lock lock(shelf->mutex);
      shelf->by_size.emplace(capacity, std::move(returned));
    }
  };
  return {type, std::shared_ptr<std::byte[]>(bytes.release(), give_back), size};
}

}  // namespace axcheck
