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
  Run(std::span<const Target> targets, CheckOptions options)
      : targets_(targets),
        options_(std::move(options)),
        states_(options_.jobs),
        tallies_(options_.jobs * targets.size()),
        children_(options_.jobs),
        unshrunk_(options_.jobs),
        corpora_(targets.size(), Corpus(std::max<size_t>(1024 / targets.size(), 32))),
        report_(options_.earlier) {
    report_.histories.resize(1);
    run_[0].next_batch = report_.next_case;
    for (WorkerState& state : states_) state.current = state.batch_end = report_.next_case;
    if (options_.exhaustive) {
      report_.families = families_within(targets[0].generator);
      options_.cases = size_of(report_.families) * targets.size();
      report_.planned = shard_size(options_);
    }
    for (const Target& target : targets) {
      if (options_.steers() && target.start_tracing) functions_[target.name] = target.start_tracing();
    }
  }

  CheckReport finish() && {
    keep();
    for (size_t job = 0; job < children_.size(); ++job) start(job, std::nullopt);
    while (is_running()) {
      serve_workers();
      keep_time();
    }
    report_.finished = !is_interrupted_;
    std::ranges::sort(report_.findings, {},
                      [](const Finding& f) { return std::tuple(f.target, f.failure.kind, f.first_case); });
    take_stock();
    shrink_missed();
    note_moment();
    keep(/*is_last=*/true);
    return std::move(report_);
  }

 private:
  bool is_running() const {
    return std::ranges::any_of(children_, [](const auto& child) { return child != nullptr; });
  }
  Seconds elapsed() const { return Clock::now() - start_; }

  void start(size_t job, const std::optional<Ending>& predecessor) {
    children_[job] = std::make_unique<Child>([&](const Child::Send& send) {
      report_.findings.append_range(options_.known);
      Worker{targets_, options_,        run_[0], states_[job], tallies_.subspan(job * targets_.size(), targets_.size()),
             corpora_, report_.findings}
          .work(send, predecessor);
    });
  }

  /// This adds a few percent to the run.
  void shrink_missed() {
    constexpr uint64_t kLeastCalls = 30;
    constexpr uint64_t kCasesPerCall = 50;
    constexpr uint64_t kMostCalls = 5000;
    report_.missed =
        missed_.examples(targets_[0], std::min(kLeastCalls + report_.total().cases / kCasesPerCall, kMostCalls),
                         options_.timeout.value_or(Seconds(10)));
  }

  void serve_workers() {
    constexpr int kPollMilliseconds = 50;
    std::vector<pollfd> waits;
    waits.reserve(children_.size());
    for (const auto& child : children_) waits.push_back({child ? child->descriptor() : -1, POLLIN, 0});
    poll(waits.data(), waits.size(), kPollMilliseconds);
    for (size_t job = 0; job < children_.size(); ++job) {
      if (children_[job] && states_[job].watchdog.expire()) children_[job]->time_out();
      if (waits[job].revents == 0) continue;
      do {
        const std::optional<std::string> line = children_[job]->receive();
        line ? take(job, static_cast<Notice>(line->front()), std::string_view(*line).substr(1)) : replace(job);
      } while (children_[job] && children_[job]->has_line());
    }
  }

  void take(size_t job, Notice notice, std::string_view text) {
    switch (notice) {
      case Notice::doubt: ++report_.doubts[std::string(text)]; break;
      case Notice::unmodelled: ++report_.unmodelled[std::string(text)]; break;
      case Notice::failure: {
        Finding failure = decode_finding(text);
        if (!report_.first_failure) report_.first_failure = {failure.first_case, elapsed()};
        unshrunk_[job] = {failure.target, std::move(failure.before)};
        has_news_ = true;
        break;
      }
      case Notice::finding: {
        Finding finding = decode_finding(text);
        if (options_.stops_at_first_finding && !options_.accepts(finding)) run_[0].stop = true;
        has_news_ |= add_by_cause(report_.findings, std::move(finding));
        unshrunk_[job].reset();
        break;
      }
      case Notice::missed: {
        const Finding missed = decode_finding(text);
        missed_.add(missed.first_case, missed.before);
        break;
      }
      case Notice::discovery: {
        const auto [which, discovery] = decode_discovery(text);
        corpora_[which].add(discovery);
        break;
      }
      case Notice::declines: {
        const auto [which, declines] = decode_declines(text);
        for (const auto& [reason, count] : declines) report_.declines[targets_[which].name][reason] += count;
      }
    }
  }

  void replace(size_t job) {
    const Ending ending = children_[job]->wait();
    children_[job].reset();
    WorkerState& state = states_[job];
    state.watchdog.reset();
    if (state.finished) return;
    if (std::exchange(state.retired, false)) return start(job, std::nullopt);
    if (!state.exposed) throw std::runtime_error("a worker " + ending.text + " outside the target");
    start(job, ending);
  }

  void keep_time() {
    uint64_t cases = 0;
    for (const WorkerState& state : states_) cases += state.done;
    const double timed = options_.time ? (options_.time_spent + elapsed()) / *options_.time : 0;
    const double counted = static_cast<double>(options_.earlier.next_case + cases) /
                           static_cast<double>(std::max<uint64_t>(shard_size(options_), 1));
    if (options_.progress && !options_.progress(std::max(timed, counted), options_.earlier.total().cases + cases))
      is_interrupted_ = true;
    if (timed >= 1 || is_interrupted_) run_[0].stop = true;

    constexpr Seconds kBetweenCheckpoints(2);
    const std::vector<Moment>& history = report_.histories[0];
    // Moments lie a fixed fraction of the run apart, so a night has a few hundred.
    if (history.empty() || (options_.earlier.time + elapsed()).count() > history.back().seconds * 1.03 + 0.1)
      note_moment();
    if (has_news_ || elapsed() > last_kept_ + kBetweenCheckpoints) keep();
  }

  void note_moment() {
    take_stock();
    const Tally total = report_.total();
    Moment moment{report_.time.count(), total.cases, total.fired};
    for (const Corpus& corpus : corpora_) moment.features += corpus.features().size();
    report_.histories[0].push_back(moment);
  }

  /// Brings into the report what the workers keep in shared memory.
  void take_stock() {
    report_.time = options_.earlier.time + elapsed();
    report_.targets = options_.earlier.targets;
    report_.targets.resize(targets_.size());
    for (size_t which = 0; which < targets_.size(); ++which) {
      auto& [name, sum] = report_.targets[which];
      name = targets_[which].name;
      for (size_t job = 0; job < children_.size(); ++job) sum += tallies_[job * targets_.size() + which];
      if (const auto traced = functions_.find(name); traced != functions_.end() && !traced->second.empty())
        report_.unreached[name] = unreached_in(traced->second, corpora_[which].features());
    }
    report_.next_case = std::ranges::min(states_ | std::views::transform(&WorkerState::current));
  }

  void keep(bool is_last = false) {
    has_news_ = false;
    if (!options_.keep) return;
    take_stock();
    // The failures of an earlier run come first among the given cases.
    const bool is_past_given = run_[0].given_done >= options_.given.size();
    report_.unshrunk = is_past_given ? std::vector<GivenCase>() : options_.earlier.unshrunk;
    for (const std::optional<GivenCase>& failure : unshrunk_) {
      if (failure) report_.unshrunk.push_back(*failure);
    }
    options_.keep({report_, corpora_, is_past_given, is_last});
    last_kept_ = elapsed();
  }

  std::span<const Target> targets_;
  CheckOptions options_;
  Clock::time_point start_ = Clock::now();
  SharedArray<RunState> run_{1};
  SharedArray<WorkerState> states_;
  SharedArray<Tally> tallies_;
  std::vector<std::unique_ptr<Child>> children_;
  std::vector<std::optional<GivenCase>> unshrunk_;  // by job
  std::vector<Corpus> corpora_;
  std::map<std::string, std::vector<SourceFunction>> functions_;
  MissedCases missed_;
  CheckReport report_;
  bool is_interrupted_ = false;
  bool has_news_ = false;
  Seconds last_kept_{};
};

}  // namespace

bool CheckOptions::accepts(const Finding& finding) const {
  return std::ranges::any_of(known, [&](const Finding& each) { return same_cause(each, finding); });
}

CheckReport check(std::span<const Target> targets, const CheckOptions& options) {
  assert(!targets.empty() && options.jobs > 0 && options.shard < options.shards);
  return Run(targets, options).finish();
}

}  // namespace axcheck
