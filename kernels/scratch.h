#pragma once

#include <boost/align/aligned_allocator.hpp>
#include <vector>

#include "axcheck/kernels/nest.h"

namespace axcheck::kernels {

/// Memory that starts on a cache line and only grows. Each use has a `thread_local` one of its own.
class Scratch {
 public:
  std::byte* at_least(size_t size) {
    if (bytes_.size() < size) bytes_.resize(size);
    return bytes_.data();
  }

 private:
  std::vector<std::byte, boost::alignment::aligned_allocator<std::byte, kLineBytes>> bytes_;
};

}  // namespace axcheck::kernels
