#include "axcheck/campaign/worker.h"

#include <boost/algorithm/string/trim.hpp>
#include <csignal>
#include "axcheck/campaign/causes.h"
#include "axcheck/campaign/neighbourhoods.h"
#include "axcheck/campaign/records.h"
#include "axcheck/ir/quoting.h"
#include "axcheck/ir/text.h"
#include "axcheck/shrink/shrink.h"

namespace axcheck {
namespace {

class Session {
 public:
  Session(Worker& worker, const Child::Send& send)
      : worker_(worker),
        options_(worker.options),
        state_(worker.state),
        recipe_(worker.state.recipe),
        send_(send),
        source_(worker.targets, worker.options, worker.corpora) {
    for (const Target& target : worker.targets)
      unseen_edges_.emplace_back(std::from_range,
                                 std::views::iota(size_t{0}, options_.steers() ? target.edges.size() : 0));
  }

  void work(const std::optional<Ending>& death) {
    if (death) {
      const Graph graph = source_.make_again(recipe_);
      finish_case(graph, inquest(graph, *death));
    }
    while (!(state_.retired = is_worn()) && next_case()) {
      const Graph graph = source_.make(state_.current * options_.shards + options_.shard, next_given(), recipe_);
      finish_case(graph, judge_here(graph));
    }
    state_.finished = !state_.retired;
  }

 private:
  const Target& target() const { return worker_.targets[recipe_.which]; }
  Tally& tally() const { return worker_.tallies[recipe_.which]; }
  void send(Notice notice, const std::string& text) const { send_(std::to_underlying(notice) + text); }

  void finish_case(const Graph& graph, Judgement judgement) {
    tally().add(judgement, graph.op_count());
    if (!judgement.blocker.empty()) {
      send(Notice::unmodelled, spell_name(judgement.blocker));
    } else if (judgement.verdict == Verdict::undecided) {
      send(Notice::doubt, boost::trim_copy(gist_of({FindingKind::invalid_graph, judgement.doubt})));
    }
    if (options_.steers()) note_coverage(graph, judgement);
    if (judgement.failure) report(graph, judgement);
    if (is_sampled()) measure(graph, judgement);
    if (recipe_.given) ++worker_.run.given_done;
    ++state_.current;
    state_.done.store(state_.done + 1, std::memory_order_relaxed);
  }

  /// Symbolic extents are never freed, and a target's own caches may only grow.
  bool is_worn() {
    constexpr size_t kMostExtents = 20'000;
    constexpr Seconds kLongestLife(300);
    return ++cases_ % 256 == 0 &&
           (Extent::stored() > first_extents_ + kMostExtents || Clock::now() - birth_ > kLongestLife);
  }

  /// Every other case, so that a short run does not only go over old ground.
  std::optional<size_t> next_given() {
    if (cases_ % 2 == 0 || worker_.run.given_taken >= options_.given.size()) return std::nullopt;
    const size_t taken = worker_.run.given_taken++;
    return taken < options_.given.size() ? std::optional(taken) : std::nullopt;
  }

  void note_coverage(const Graph& graph, Judgement& judgement) {
    constexpr size_t kMostOps = 24;
    std::erase_if(unseen_edges_[recipe_.which], [&](size_t edge) {
      if (target().edges[edge] != 0) judgement.reached.push_back(edge_feature(edge));
      return target().edges[edge] != 0;
    });
    // What fails already would only show the same cause again.
    const bool is_sound = !judgement.failure && judgement.verdict != Verdict::undecided && graph.op_count() <= kMostOps;
    Corpus& corpus = worker_.corpora[recipe_.which];
    Discovery discovery =
        corpus.discover(graph, is_sound && judgement.after ? &*judgement.after : nullptr, judgement.reached);
    if (discovery.features.empty()) return;
    if (is_sound) {
      // A slow target gains the most from small graphs.
      const bool is_cut = discovery.kind != 0 && target().contained && !recipe_.given;
      const Graph part = is_cut ? rewritten_part(graph, *judgement.after) : Graph();
      discovery.text = to_text(part.outputs.empty() ? graph : part);
    }
    corpus.add(discovery);
    send(Notice::discovery, encode(recipe_.which, discovery));
  }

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
    if (state_.exposed) state_.watchdog.arm(start + std::chrono::ceil<Clock::duration>(limit()));
    Rewrite rewrite = call(target(), graph, limit());
    if (!state_.watchdog.disarm()) std::raise(SIGALRM);
    Judgement judgement = judge_rewrite(target(), graph, std::move(rewrite));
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
    const uint64_t one_in = target().contained ? 4 : 256;
    return options_.measures_all || recipe_.index < kFirstCases || scramble(recipe_.index) % one_in == 0;
  }

  void measure(const Graph& graph, const Judgement& judgement) {
    if (Declines declines; target().count_declines && !judgement.failure) {
      target().count_declines(graph, declines);
      if (!declines.empty()) send(Notice::declines, encode(recipe_.which, declines));
    }
    const Missed missed = measure_missed(target(), graph, judgement);
    tally().missed += missed;
    if (missed.cases > 0 && options_.shows_missed && worker_.targets.size() == 1 && missed_.add(recipe_.index, graph))
      send(Notice::missed, encode(Finding{.before = graph, .first_case = recipe_.index}));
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
    const auto [entry, added] = remembered_.try_emplace(mix(fingerprint(candidate), recipe_.which));
    if (!added) return entry->second;
    if (second_look) state_.second_looks += target().contained ? 1 : kCasesPerFork;
    entry->second = judge_isolated(target(), candidate, limit());
    tally().target_time += entry->second.time;
    if (!entry->second.reached.empty())
      send(Notice::discovery, encode(recipe_.which, Discovery{entry->second.reached}));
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
    if (known == nullptr)
      send(Notice::failure, encode(Finding{.target = target().name, .before = graph, .first_case = recipe_.index}));
    std::optional<Finding> finding;

    if (known == nullptr || affordable) {
      finding = shrink_finding(target(), graph, judgement,
                               [&](const Graph& candidate) { return judge_candidate(candidate, known != nullptr); });
    }
    if (known != nullptr && (!finding || worker_.run.stop)) {
      finding = *known;
      finding->count = 1;
      return send(Notice::finding, encode(*finding));
    }
    if (finding->failure.kind == FindingKind::hang &&
        !judge_isolated(target(), finding->before, patient_limit()).failure) {
      finding = finding_of(target(), graph, judgement);
    }
    finding->seed = options_.seed;
    finding->first_case = recipe_.index;
    send(Notice::finding, encode(*finding));
    add_by_cause(worker_.known, std::move(*finding));
  }

  Worker& worker_;
  const CheckOptions& options_;
  WorkerState& state_;
  Recipe& recipe_;
  const Child::Send& send_;
  CaseSource source_;
  std::vector<std::vector<size_t>> unseen_edges_;  // by target
  std::unordered_map<uint64_t, Judgement> remembered_;
  MissedCases missed_;

  Clock::time_point birth_ = Clock::now();
  size_t first_extents_ = Extent::stored();
  uint64_t cases_ = 0;
};

}  // namespace

uint64_t shard_size(const CheckOptions& options) {
  return options.cases / options.shards + (options.shard < options.cases % options.shards ? 1 : 0);
}

void Worker::work(const Child::Send& send, const std::optional<Ending>& predecessor) {
  Session(*this, send).work(predecessor);
}

}  // namespace axcheck
