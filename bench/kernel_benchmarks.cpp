#include <benchmark/benchmark.h>
#include <fmt/ranges.h>

#include "axcheck/eval/fold.h"
#include "benchmarks.h"
#include "contestants.h"

namespace axcheck::bench {
namespace {

struct Entrant {
  std::string_view name;
  Contestant* contestant;
  bool is_ours;
};
constexpr std::array<Entrant, 6> kEntrants{{{"axcheck", axcheck_kernel, true},
                                            {"untuned", untuned_kernel, true},
                                            {"executor", axcheck_executor, true},
                                            {"onednn", plain_onednn, false},
                                            {"well_used_onednn", well_used_onednn, false},
                                            {"roofline", roofline, false}}};

/// One case's data, and each contestant that has been made ready on it. Google Benchmark calls a benchmark many times.
class Contest {
 public:
  struct Entry {
    Result<Work> work;
    bool is_wrong = false;
  };

  Contest(const KernelCase& row, size_t skew)
      : row_(row), source_(ordinary_data(row.source, skew)), result_(ordinary_data(row.result, skew)) {}

  const KernelCase& row() const { return row_; }

  const Entry& entry_for(Contestant* contestant) {
    if (const auto known = entries_.find(contestant); known != entries_.end()) return known->second;
    const std::span<std::byte> result(result_.mutable_data(), result_.bytes().size());
    Entry entry{contestant({row_, source_, result})};
    if (entry.work && contestant != roofline) {
      std::ranges::fill(result, std::byte{0xFF});
      entry.is_wrong = !is_right((*entry.work)());
    }
    return entries_.emplace(contestant, std::move(entry)).first->second;
  }

 private:
  /// A permute keeps every bit. A reduction may round, and an integer mean may round either way.
  bool is_right(std::span<const std::byte> bytes) {
    if (!wanted_) wanted_ = reference();
    if (std::ranges::equal(bytes, wanted_->bytes())) return true;
    if (!row_.reduction) return false;
    const Tensor got = Tensor::copy_of(row_.result, bytes);
    const bool rounds = is_float(got.dtype());
    const double relative = rounds ? std::max(2 * unit_roundoff(got.dtype()), 1e-4) : 0;
    const double absolute = rounds ? relative : row_.reduction == Reduce::Kind::mean;
    return std::ranges::all_of(std::views::iota(int64_t{0}, got.size()), [&](int64_t i) {
      const double wanted = wanted_->at(i).real;
      return got.at(i).real == wanted || std::abs(got.at(i).real - wanted) <= absolute + relative * std::abs(wanted) ||
             (std::isnan(wanted) && std::isnan(got.at(i).real));
    });
  }

  Tensor reference() const {
    Op op = row_.op;
    const bool picks = row_.reduction == Reduce::Kind::max || row_.reduction == Reduce::Kind::min;
    if (row_.reduction && !picks && is_float(row_.source.dtype)) std::get<Reduce>(op).accumulator = DType::f64;
    return run_op(op, {&source_}, Dialect::onnx, Budget::unlimited()).value().front();
  }

  const KernelCase& row_;
  Tensor source_;
  Tensor result_;
  std::optional<Tensor> wanted_;
  std::map<Contestant*, Entry> entries_;
};

void measure(benchmark::State& state, const std::shared_ptr<const KernelCase>& row, Entrant entrant, size_t skew) {
  static std::optional<Contest> contest;
  if (!contest || &contest->row() != row.get()) contest.emplace(*row, skew);
  const Contest::Entry& entry = contest->entry_for(entrant.contestant);
  if (!entry.work) return state.SkipWithMessage(entry.work.error().message);
  found_a_fault = found_a_fault || (entry.is_wrong && entrant.is_ours);

  const Work& work = *entry.work;
  if (entrant.is_ours || entrant.contestant == roofline || !row->reduction) work();  // oneDNN's can take seconds
  for ([[maybe_unused]] const auto iteration : state) {
    work();
    benchmark::ClobberMemory();
  }
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(bytes_of(row->source)) * (row->reduction ? 1 : 2));
  state.counters["wrong"] = entry.is_wrong;
  state.SetLabel(fmt::format(R"({{"op": "{}", "dtype": "{}", "shape": {}, "axes": {}}})", name_of(row->op),
                             row->source.dtype, row->source.shape | std::views::transform(&Extent::value), row->axes));
}

}  // namespace

void register_kernel_case(const KernelCase& row, const KernelOptions& options) {
  const auto shared = std::make_shared<const KernelCase>(row);
  for (int round = 0; round < options.rounds; ++round) {
    for (const Entrant& entrant : kEntrants) {
      if (std::ranges::contains(kOtherContestants, entrant.name) && !std::ranges::contains(options.also, entrant.name))
        continue;
      benchmark::RegisterBenchmark(fmt::format("{}/{}", row.name, entrant.name), measure, shared, entrant, options.skew)
          ->UseRealTime()
          ->Unit(benchmark::kMicrosecond);
    }
  }
}

}  // namespace axcheck::bench
