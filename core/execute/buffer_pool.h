#pragma once

#include "axcheck/ir/tensor.h"

namespace axcheck {

/// Hands out tensors that start on a cache line, and takes their bytes back when the last copy goes, on any thread.
/// Fresh pages cost more to fault in than to permute into. Tensors may outlive the pool.
class BufferPool {
 public:
  BufferPool();

  /// Uninitialised. The type is modelled and static.
  Tensor take(const Type& type);

 private:
  struct Shelf;
  std::shared_ptr<Shelf> shelf_;
};

}  // namespace axcheck
