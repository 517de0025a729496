#include "axcheck/campaign/check.h"

#include <poll.h>

#include <boost/interprocess/anonymous_shared_memory.hpp>

#include "axcheck/campaign/causes.h"
#include "axcheck/campaign/records.h"
#include "axcheck/campaign/worker.h"

namespace axcheck {
namespace {

/// An array that forked children share with their parent.
template <class T>
class SharedArray : public std::span<T> {
 public:
  explicit SharedArray(size_t count) : region_(boost::interprocess::anonymous_shared_memory(count * sizeof(T))) {
    std::span<T>::operator=({static_cast<T*>(region_.get_address()), count});
    std::ranges::uninitialized_value_construct(*this);
  }

 private:
  boost::interprocess::mapped_region region_;
};

class Run {
 public:
  Run(std::span<const Target> targets, const CheckOptions& options)
      : targets_(targets),
        options_(options),
        states_(options.jobs),
        tallies_(options.jobs * targets.size()),
        children_(options.jobs) {}

  CheckReport finish() && {
    for (size_t job = 0; job < children_.size(); ++job) start(job, std::nullopt);
    while (std::ranges::any_of(children_, [](const auto& child) { return child != nullptr; })) {
      serve_workers();
      keep_time();
    }
    for (size_t which = 0; which < targets_.size(); ++which) {
      Tally& sum = report_.targets.emplace_back(targets_[which].name, Tally()).second;
      for (size_t job = 0; job < children_.size(); ++job) sum += tallies_[job * targets_.size() + which];
    }
    std::ranges::sort(report_.findings, {},
                      [](const Finding& f) { return std::tuple(f.target, f.failure.kind, f.first_case); });
    shrink_missed();
    return std::move(report_);
  }

 private:
  void start(size_t job, const std::optional<Ending>& predecessor) {
    children_[job] = std::make_unique<Child>([&](const Child::Send& send) {
      report_.findings.append_range(options_.known);
      Worker{targets_,        options_, run_[0], states_[job], tallies_.subspan(job * targets_.size(), targets_.size()),
             report_.findings}
          .work(send, predecessor);
    });
  }

  /// This adds a few percent to the run.
  void shrink_missed() {
    constexpr uint64_t kLeastCalls = 30;
    constexpr uint64_t kCasesPerCall = 50;
    report_.missed = missed_.examples(targets_[0], kLeastCalls + report_.total().cases / kCasesPerCall,
                                      options_.timeout.value_or(Seconds(10)));
    report_.time = std::chrono::steady_clock::now() - start_;
  }

  void serve_workers() {
    constexpr int kPollMilliseconds = 50;
    std::vector<pollfd> waits;
    waits.reserve(children_.size());
    for (const auto& child : children_) waits.push_back({child ? child->descriptor() : -1, POLLIN, 0});
    poll(waits.data(), waits.size(), kPollMilliseconds);
    for (size_t job = 0; job < children_.size(); ++job) {
      if (waits[job].revents == 0) continue;
      do {
        const std::optional<std::string> line = children_[job]->receive();
        line ? take(*line) : replace(job);
      } while (children_[job] && children_[job]->has_line());
    }
  }

  void take(std::string_view line) {
    if (line.starts_with(kDoubtLine)) ++report_.doubts[std::string(line.substr(1))];
    if (line.starts_with(kUnmodelledLine)) ++report_.unmodelled[std::string(line.substr(1))];
    if (line.starts_with(kFindingLine)) add_by_cause(report_.findings, decode_finding(line.substr(1)));
    if (line.starts_with(kMissedLine)) {
      const Finding missed = decode_finding(line.substr(1));
      missed_.add(missed.first_case, missed.before);
    }
  }

  void replace(size_t job) {
    const Ending ending = children_[job]->wait();
    children_[job].reset();
    if (states_[job].finished) return;
    if (!states_[job].exposed) throw std::runtime_error("a worker " + ending.text + " outside the target");
    start(job, ending);
  }

  void keep_time() {
    report_.time = std::chrono::steady_clock::now() - start_;
    uint64_t cases = 0;
    for (const WorkerState& state : states_) cases += state.done;
    const double timed = options_.time ? report_.time / *options_.time : 0;
    const double counted =
        static_cast<double>(cases) / static_cast<double>(std::max<uint64_t>(shard_size(options_), 1));
    if (timed >= 1 || (options_.progress && !options_.progress(std::max(timed, counted), cases))) run_[0].stop = true;
  }

  std::span<const Target> targets_;
  const CheckOptions& options_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  SharedArray<RunState> run_{1};
  SharedArray<WorkerState> states_;
  SharedArray<Tally> tallies_;
  std::vector<std::unique_ptr<Child>> children_;
  MissedCases missed_;
  CheckReport report_;
};

}  // namespace

void Tally::add(const Judgement& judgement, size_t op_count) {
  *this += {1,        judgement.fired ? 1U : 0U, judgement.failure ? 1U : 0U, {},
            op_count, judgement.bytes_before,    judgement.bytes_after,       judgement.time};
  if (judgement.verdict) ++verdicts[static_cast<size_t>(*judgement.verdict)];
}

Tally& Tally::operator+=(const Tally& other) {
  cases += other.cases;
  fired += other.fired;
  failed += other.failed;
  std::ranges::transform(verdicts, other.verdicts, verdicts.begin(), std::plus());
  ops += other.ops;
  bytes_before += other.bytes_before;
  bytes_after += other.bytes_after;
  target_time += other.target_time;
  missed += other.missed;
  return *this;
}

Tally CheckReport::total() const {
  Tally sum;
  for (const auto& target : targets) sum += target.second;
  return sum;
}

std::optional<std::string> CheckReport::shortfall() const {
  // Where many targets share a handful of cases, some get none, and that says nothing about them.
  constexpr uint64_t kFairChance = 20;
  const Tally sum = total();
  for (const auto& [name, tally] : targets) {
    if (tally.fired == 0 && (sum.fired == 0 || tally.cases >= kFairChance))
      return fmt::format("{} never fired, so it has not been tested", name);
  }
  if (sum.count(Verdict::undecided) * 100 <= sum.fired) return std::nullopt;
  return fmt::format("{} of the {} rewrites are undecided, which is over 1%", sum.count(Verdict::undecided), sum.fired);
}

CheckReport check(std::span<const Target> targets, const CheckOptions& options) {
  assert(!targets.empty() && options.jobs > 0 && options.shard < options.shards);
  return Run(targets, options).finish();
}

}  // namespace axcheck
