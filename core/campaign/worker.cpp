#include "axcheck/campaign/worker.h"

#include "axcheck/campaign/causes.h"
#include "axcheck/campaign/records.h"

namespace axcheck {
namespace {

using Clock = std::chrono::steady_clock;

/// The targets take turns. Each round starts at another one, so that every shard sees them all.
size_t target_for(uint64_t index, size_t count) { return (index + scramble(index / count) % count) % count; }

class Session {
 public:
  Session(Worker& worker, const Child::Send& send) : worker_(worker), state_(worker.state), send_(send) {}

  void work(std::optional<Ending> death) {
    while (death || next_case()) {
      const uint64_t index = state_.current * worker_.options.shards + worker_.options.shard;
      const size_t which = target_for(index, worker_.targets.size());
      const Target& target = worker_.targets[which];
      const Graph graph = generate_case(worker_.options.seed, index, target.generator);
      const Judgement judgement = death ? inquest(target, graph, *std::exchange(death, {})) : judge_here(target, graph);
      worker_.tallies[which].add(judgement, graph.op_count());
      if (judgement.verdict == Verdict::undecided) send_(kDoubtLine + gist_of({FindingKind::crash, judgement.doubt}));
      if (judgement.failure) report(target, graph, judgement, index);
      ++state_.current;
      state_.done.fetch_add(1, std::memory_order_relaxed);
    }
    state_.finished = true;
  }

 private:
  bool next_case() {
    constexpr double kBatchSeconds = 0.002;
    if (worker_.run.stop.load(std::memory_order_relaxed)) return false;
    if (state_.current == state_.batch_end) {
      const auto size = static_cast<uint64_t>(1 + kBatchSeconds / state_.usual_seconds);
      state_.current = worker_.run.next_batch.fetch_add(size);
      state_.batch_end = state_.current + size;
    }
    return state_.current < shard_size(worker_.options);
  }

  Seconds limit() const {
    constexpr double kShortest = 0.2;
    constexpr double kTimesUsual = 1000;
    return worker_.options.timeout.value_or(Seconds(std::max(kShortest, kTimesUsual * state_.usual_seconds)));
  }
  /// A busy machine can stall any process, so only a much longer wait shows a hang.
  Seconds patient_limit() const { return worker_.options.timeout.value_or(10 * limit()); }

  Judgement judge_here(const Target& target, const Graph& graph) {
    const Clock::time_point start = Clock::now();
    state_.exposed = true;
    Judgement judgement = judge(target, graph, limit());
    state_.exposed = false;
    state_.usual_seconds *= Seconds(Clock::now() - start).count() > state_.usual_seconds ? 1.05 : 1 / 1.05;
    return judgement;
  }

  /// Looks again, in isolation, at the case that ended the last worker.
  Judgement inquest(const Target& target, const Graph& graph, const Ending& death) {
    state_.exposed = false;
    const Failure hang{FindingKind::hang, "it does not finish in time"};
    if (death.timed_out && explanation(target, hang, graph) != nullptr) return {.failure = hang};
    Judgement judgement = judge_isolated(target, graph, patient_limit());
    if (!judgement.failure && !death.timed_out && !target.allowed.contains(FindingKind::crash)) {
      judgement.failure = {FindingKind::crash, fmt::format("it {}, but only after other graphs", death.text)};
    }
    return judgement;
  }

  const Finding* explanation(const Target& target, const Failure& failure, const Graph& graph) const {
    const auto found = std::ranges::find_if(worker_.known, [&](const Finding& known) {
      return known.target == target.name && may_explain(known, failure, graph);
    });
    return found != worker_.known.end() ? &*found : nullptr;
  }

  /// A failure that no known cause may explain is always shrunk. The others are too, while that stays a small part of
  /// the work, since a rare bug can hide in a graph that also has the makings of a frequent one.
  void report(const Target& target, const Graph& graph, const Judgement& judgement, uint64_t index) {
    constexpr uint64_t kCasesPerSecondLook = 4;
    const Finding* known = explanation(target, *judgement.failure, graph);
    const bool affordable =
        state_.second_looks * kCasesPerSecondLook <= state_.done && judgement.failure->kind != FindingKind::hang;
    if (known != nullptr && !affordable) {
      Finding repeat = *known;
      repeat.count = 1;
      send_(kFindingLine + encode(repeat));
      return;
    }
    Finding finding = shrink_finding(target, graph, judgement, [&](const Graph& candidate) {
      constexpr uint64_t kCasesPerFork = 10;
      state_.second_looks += known != nullptr ? kCasesPerFork : 0;
      return worker_.run.stop && known != nullptr ? Judgement() : judge_isolated(target, candidate, limit());
    });
    if (finding.failure.kind == FindingKind::hang && !judge_isolated(target, finding.before, patient_limit()).failure) {
      finding = finding_of(target, graph, judgement);
    }
    finding.seed = worker_.options.seed;
    finding.first_case = index;
    send_(kFindingLine + encode(finding));
    add_by_cause(worker_.known, std::move(finding));
  }

  Worker& worker_;
  WorkerState& state_;
  const Child::Send& send_;
};

}  // namespace

uint64_t shard_size(const CheckOptions& options) {
  return options.cases / options.shards + (options.shard < options.cases % options.shards ? 1 : 0);
}

void Worker::work(const Child::Send& send, const std::optional<Ending>& predecessor) {
  Session(*this, send).work(predecessor);
}

}  // namespace axcheck
