#include "axcheck/ir/storage.h"
#include "axcheck/kernels/accumulate.h"
#include "axcheck/kernels/arguments.h"
#include "axcheck/kernels/onednn.h"

namespace axcheck::kernels {
namespace {

using enum Reduce::Kind;

Runs runs_of(const Shape& shape, AxisSet axes) {
  Runs runs;
  if (shape.has_no_elements()) return runs;
  for (const Axis axis : axes_of(shape.size())) {
    if (shape[axis] == 1) continue;
    if (runs.empty() || runs.back().reduced != axes.contains(axis)) runs.push_back({1, axes.contains(axis)});
    runs.back().extent *= shape[axis].value();
  }
  if (runs.empty()) runs.push_back({1, false});
  return runs;
}

/// Lets oneDNN sum blocks of a reduced innermost run, and shortens the run to match. It accumulates in f32, so the
/// blocks are kept short enough for that to stay accurate.
std::vector<float> sum_blocks(Runs& runs, std::span<const std::byte> source) {
  constexpr int64_t kShortest = 64;
  constexpr int64_t kLongest = 4096;
  if (runs.empty() || !runs.back().reduced) return {};
  int64_t length = std::min(runs.back().extent, kLongest);
  while (length >= kShortest && runs.back().extent % length != 0) --length;
  if (length < kShortest) return {};
  std::vector<float> sums(source.size() / sizeof(float) / length);
  if (!onednn::sum_rows(std::ssize(sums), length, source.data(), sums.data())) return {};
  runs.back().extent /= length;
  return sums;
}

template <class T>
auto* loop_for(Reduce::Kind kind) {
  if constexpr (!std::same_as<T, bool>) {
    if (kind == sum) return Fold<T, sum>::reduce;
    if (kind == mean) return Fold<T, mean>::reduce;
    if (kind == sum_squares) return Fold<T, sum_squares>::reduce;
    if (kind == product) return Fold<T, product>::reduce;
  }
  return kind == max ? Fold<T, max>::reduce : Fold<T, min>::reduce;
}

}  // namespace

Status reduce(const Source& source, Reduce::Kind kind, std::span<const int64_t> axes, AxisPolicy policy,
              std::span<std::byte> result) {
  return within("reduce", [&]() -> Status {
    if (kind == argmax) return invalid("there is no kernel for argmax");
    const int rank = static_cast<int>(AX_TRY(axis_list(source.shape)).size());
    const AxisSet reduced = AX_TRY(normalize_axes(AX_TRY(axis_list(axes)), rank, policy));
    const Checked types = AX_TRY(check_call(with_axes({kind}, reduced), source, result));
    if (result.empty()) return {};
    const int64_t count = types.source.shape.elements().value() / types.result.shape.elements().value();
    Runs runs = runs_of(types.source.shape, reduced);
    const bool adds_floats = source.dtype == DType::f32 && (kind == sum || kind == mean);
    const std::vector<float> sums = adds_floats ? sum_blocks(runs, source.bytes) : std::vector<float>();
    const std::byte* data = sums.empty() ? source.bytes.data() : std::as_bytes(std::span(sums)).data();
    const auto loop = source.dtype == DType::boolean
                          ? loop_for<bool>(kind)
                          : with_storage(source.dtype, [&]<class T>(T) { return loop_for<T>(kind); });
    loop(runs, count, data, result);
    return {};
  }());
}

}  // namespace axcheck::kernels
