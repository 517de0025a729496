#include "axcheck/campaign/worker.h"

#include <boost/algorithm/string/trim.hpp>
#include "axcheck/campaign/causes.h"
#include "axcheck/campaign/records.h"
#include "axcheck/campaign/steering.h"
#include "axcheck/ir/quoting.h"
#include "axcheck/ir/text.h"
#include "axcheck/shrink/shrink.h"

namespace axcheck {
namespace {

using Clock = std::chrono::steady_clock;

/// The targets take turns. Each round starts at another one, so that every shard sees them all.
size_t target_for(uint64_t index, size_t count) { return (index + scramble(index / count) % count) % count; }

class Session {
 public:
  Session(Worker& worker, const Child::Send& send)
      : worker_(worker),
        options_(worker.options),
        state_(worker.state),
        send_(send),
        steering_(worker.targets.size()) {}

  void work(std::optional<Ending> death) {
    while (death || next_case()) {
      index_ = state_.current * options_.shards + options_.shard;
      which_ = target_for(index_, worker_.targets.size());
      const Graph graph =
          death && !state_.steered_case.empty() ? parse_graph(state_.steered_case).value() : make_case();
      const Judgement judgement = death ? inquest(graph, *std::exchange(death, {})) : judge_here(graph);
      worker_.tallies[which_].add(judgement, graph.op_count());
      if (!judgement.blocker.empty()) {
        send_(kUnmodelledLine + spell_name(judgement.blocker));
      } else if (judgement.verdict == Verdict::undecided) {
        send_(kDoubtLine + boost::trim_copy(gist_of({FindingKind::invalid_graph, judgement.doubt})));
      }
      if (judgement.failure) report(graph, judgement);
      if (is_sampled()) measure(graph, judgement);
      // What fails already would only show the same cause again.
      if (steers() && judgement.after && !judgement.failure && judgement.verdict != Verdict::undecided)
        steering_[which_].note(graph, *judgement.after);
      ++state_.current;
      state_.done.fetch_add(1, std::memory_order_relaxed);
    }
    state_.finished = true;
  }

 private:
  const Target& target() const { return worker_.targets[which_]; }
  bool steers() const { return options_.cases == CheckOptions::kUnlimited && target().steered; }

  bool next_case() {
    constexpr double kBatchSeconds = 0.002;
    if (worker_.run.stop.load(std::memory_order_relaxed)) return false;
    if (state_.current == state_.batch_end) {
      const auto size = static_cast<uint64_t>(1 + kBatchSeconds / state_.usual_seconds);
      state_.current = worker_.run.next_batch.fetch_add(size);
      state_.batch_end = state_.current + size;
    }
    return state_.current < shard_size(options_);
  }

  Graph make_case() {
    state_.steered_case.clear();
    Choices choices(mix(options_.seed, index_));
    if (Choices own(mix(index_, options_.seed));
        std::optional<Graph> steered = steers() ? steering_[which_].draw(own, target().generator) : std::nullopt) {
      const std::string text = target().contained ? "" : to_text(*steered);
      if (text.size() <= state_.steered_case.capacity()) {
        state_.steered_case = text;
        return std::move(*steered);
      }
    }
    return options_.like.empty() ? generate(choices, target().generator)
                                 : vary(choices, choices.among(options_.like), target().generator);
  }

  Seconds limit() const {
    const double times_usual = target().contained ? 30 : 1000;
    return options_.timeout.value_or(Seconds(std::max(state_.shortest_limit, times_usual * state_.usual_seconds)));
  }

  /// A busy machine can stall any process, so only a much longer wait shows a hang.
  Seconds patient_limit() const {
    return options_.timeout.value_or((state_.has_timed || !target().contained ? 10 : 50) * limit());
  }

  Judgement judge_here(const Graph& graph) {
    const Clock::time_point start = Clock::now();
    state_.exposed = !target().contained;
    Judgement judgement = judge(target(), graph, limit());
    state_.exposed = false;
    const bool hangs = judgement.failure && judgement.failure->kind == FindingKind::hang;
    if (hangs && explanation(*judgement.failure, graph) == nullptr)
      judgement = judge_isolated(target(), graph, patient_limit());
    if (judgement.failure && judgement.failure->kind == FindingKind::hang) return judgement;

    if (hangs) state_.shortest_limit *= 2;  // it was only slow
    const double taken = Seconds(Clock::now() - start).count();
    const double step = state_.done < 20 ? 1.5 : 1.05;
    state_.usual_seconds *= taken > state_.usual_seconds ? step : 1 / step;
    if (!std::exchange(state_.has_timed, true) && target().contained) state_.usual_seconds = taken;
    return judgement;
  }

  /// The pipeline takes about as long as a case in this process, and a fraction of one in another.
  bool is_sampled() const {
    constexpr uint64_t kFirstCases = 500;
    const uint64_t one_in = target().contained ? 4 : 64;
    return options_.measures_all || index_ < kFirstCases || scramble(index_) % one_in == 0;
  }

  void measure(const Graph& graph, const Judgement& judgement) {
    const Missed missed = measure_missed(target(), graph, judgement);
    worker_.tallies[which_].missed += missed;
    if (missed.cases > 0 && options_.shows_missed && worker_.targets.size() == 1 && missed_.add(index_, graph))
      send_(kMissedLine + encode(Finding{.before = graph, .first_case = index_}));
  }

  /// Looks again, in isolation, at the case that ended the last worker.
  Judgement inquest(const Graph& graph, const Ending& death) {
    state_.exposed = false;
    const Failure hang{FindingKind::hang, "it does not finish in time"};
    if (death.timed_out && explanation(hang, graph) != nullptr) return {.failure = hang};
    Judgement judgement = judge_isolated(target(), graph, patient_limit());
    if (!judgement.failure && !death.timed_out && !target().allowed.contains(FindingKind::crash)) {
      judgement.failure = {FindingKind::crash, fmt::format("it {}, but only after other graphs", death.text)};
    }
    return judgement;
  }

  const Finding* explanation(const Failure& failure, const Graph& graph) const {
    const auto found = std::ranges::find_if(worker_.known, [&](const Finding& known) {
      return known.target == target().name && may_explain(known, failure, graph);
    });
    return found != worker_.known.end() ? &*found : nullptr;
  }

  /// Shrinking brings different graphs to the same small ones, so their judgements are kept.
  Judgement judge_candidate(const Graph& candidate, bool second_look) {
    constexpr size_t kMostRemembered = 20'000;
    constexpr uint64_t kCasesPerFork = 10;
    if (second_look && worker_.run.stop) return {};
    if (remembered_.size() == kMostRemembered) remembered_.clear();
    const auto [entry, added] = remembered_.try_emplace(mix(fingerprint(candidate), which_));
    if (!added) return entry->second;
    if (second_look) state_.second_looks += target().contained ? 1 : kCasesPerFork;
    entry->second = judge_isolated(target(), candidate, limit());
    worker_.tallies[which_].target_time += entry->second.time;
    if (!entry->second.failure) entry->second = {};
    return entry->second;
  }

  /// A failure that no known cause may explain is always shrunk. The others are too, while that stays a small part of
  /// the work, since a rare bug can hide in a graph that also has the makings of a frequent one.
  void report(const Graph& graph, const Judgement& judgement) {
    constexpr uint64_t kCasesPerSecondLook = 3;
    const Finding* known = explanation(*judgement.failure, graph);
    const bool affordable =
        state_.second_looks * kCasesPerSecondLook <= state_.done && judgement.failure->kind != FindingKind::hang;
    std::optional<Finding> finding;
    if (known == nullptr || affordable) {
      finding = shrink_finding(target(), graph, judgement,
                               [&](const Graph& candidate) { return judge_candidate(candidate, known != nullptr); });
    }
    if (known != nullptr && (!finding || worker_.run.stop)) {
      finding = *known;
      finding->count = 1;
      return send_(kFindingLine + encode(*finding));
    }
    if (finding->failure.kind == FindingKind::hang &&
        !judge_isolated(target(), finding->before, patient_limit()).failure) {
      finding = finding_of(target(), graph, judgement);
    }
    finding->seed = options_.seed;
    finding->first_case = index_;
    send_(kFindingLine + encode(*finding));
    add_by_cause(worker_.known, std::move(*finding));
  }

  Worker& worker_;
  const CheckOptions& options_;
  WorkerState& state_;
  const Child::Send& send_;
  std::vector<Steering> steering_;  // by target
  std::unordered_map<uint64_t, Judgement> remembered_;
  MissedCases missed_;

  // The case in hand
  uint64_t index_ = 0;
  size_t which_ = 0;
};

}  // namespace

uint64_t shard_size(const CheckOptions& options) {
  return options.cases / options.shards + (options.shard < options.cases % options.shards ? 1 : 0);
}

void Worker::work(const Child::Send& send, const std::optional<Ending>& predecessor) {
  Session(*this, send).work(predecessor);
}

}  // namespace axcheck
