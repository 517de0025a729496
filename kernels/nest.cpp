#include "axcheck/kernels/nest.h"

#include <algorithm>
#include <numeric>

namespace axcheck::kernels {

Dims merged(const Dims& dims) {
  Dims result;
  for (const Dim& dim : dims) {
    if (dim.extent == 1) continue;
    Dim* inner = result.empty() ? nullptr : &result.back();
    if (inner != nullptr && dim.source == inner->source * inner->extent &&
        dim.result == inner->result * inner->extent) {
      inner->extent *= dim.extent;
    } else {
      result.push_back(dim);
    }
  }
  return result;
}

int64_t volume(const Dims& dims) {
  int64_t product = 1;
  for (const Dim& dim : dims) product *= dim.extent;
  return product;
}

void sort_by_source(Dims& dims) {
  // A broadcast axis moves nowhere in the source, and so says nothing about its layout.
  const auto key = [](const Dim& dim) { return std::tuple(dim.source == 0, std::abs(dim.source), dim.result); };
  for (auto next = dims.begin(); next != dims.end(); ++next) {
    std::iter_swap(next, std::ranges::min_element(next, dims.end(), {}, key));
  }
}

std::vector<int64_t> offsets_of(const Dims& dims, int64_t Dim::* side) {
  std::vector<int64_t> offsets(volume(dims));
  int64_t filled = 1;
  for (const Dim& dim : dims) {
    for (int64_t step = 1; step < dim.extent; ++step) {
      for (int64_t i = 0; i < filled; ++i) offsets[step * filled + i] = offsets[i] + step * dim.*side;
    }
    filled *= dim.extent;
  }
  return offsets;
}

void Group::take(Dim& dim, int64_t wanted, int64_t most, int64_t grain) {
  assert(!full && dim.mark == 0);
  int64_t chunk = dim.extent;
  if (size * chunk > most) {
    const int64_t longest = std::max<int64_t>(most / size, 1);
    const int64_t chunks = divide_up(dim.extent, std::min(divide_up(wanted, size), longest));
    chunk = divide_up(dim.extent, chunks);
    const int64_t step = grain / std::gcd(grain, size);
    if (step <= longest) chunk = std::min(round_up(chunk, step), longest / step * step);
    full = true;
  }
  if (chunk == 1) return;
  const int64_t chunks = divide_up(dim.extent, chunk);
  dims.push_back({chunk, dim.source, dim.result});
  last_size = size * (dim.extent - (chunks - 1) * chunk);
  size *= chunk;
  dim = {chunks, dim.source * chunk, dim.result * chunk, mark};
}

Dims loops_left(const Dims& dims) {
  Dims loops;
  std::ranges::copy_if(dims, std::back_inserter(loops), [](const Dim& dim) { return dim.extent > 1; });
  return loops;
}

}  // namespace axcheck::kernels
