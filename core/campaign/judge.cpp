#include "axcheck/campaign/judge.h"

#include <sys/time.h>

#include "axcheck/campaign/child.h"
#include "axcheck/campaign/compare.h"
#include "axcheck/campaign/records.h"
#include "axcheck/cost/cost.h"

namespace axcheck {
namespace {

void set_alarm(Seconds limit) {
  const int64_t microseconds = std::chrono::ceil<std::chrono::microseconds>(limit).count();
  const itimerval timer{{}, {microseconds / std::micro::den, microseconds % std::micro::den}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

Rewrite call(const Target& target, const Graph& graph, Seconds limit) {
  if (target.contained) return target.rewrite(graph, limit);
  Rewrite rewrite;
  if (limit > Seconds()) set_alarm(limit);
  try {
    rewrite = target.rewrite(graph, limit);
  } catch (const std::exception& error) {
    rewrite.failure = {FindingKind::crash, fmt::format("it throws: {}", error.what())};
  }
  if (limit > Seconds()) set_alarm({});
  return rewrite;
}

/// The op whose bytes rose the most.
std::string_view costlier_op(const Graph& before, const Graph& after, const Backend& backend) {
  std::map<std::string_view, int64_t> rise;
  for (const auto& [graph, sign] : {std::pair(&before, -1), {&after, 1}}) {
    for (const auto& [node, bytes] : std::views::zip(graph->nodes, bytes_by_node(*graph, backend)))
      rise[name_of(node.op)] += sign * bytes;
  }
  return std::ranges::max_element(rise, {}, [](const auto& entry) { return entry.second; })->first;
}

FindingKind kind_of(Difference difference) {
  if (difference == Difference::signature) return FindingKind::wrong_shape;
  return difference == Difference::precision ? FindingKind::less_precise : FindingKind::wrong_values;
}

}  // namespace

bool keeps_opaque_ops(const Graph& before, const Graph& after) {
  return std::ranges::all_of(before.nodes, [&](const Node& node) {
    return !is<Opaque>(node.op) ||
           std::ranges::count(after.nodes, node.op, &Node::op) >= std::ranges::count(before.nodes, node.op, &Node::op);
  });
}

Judgement judge(const Target& target, const Graph& graph, Seconds limit) {
  Rewrite rewrite = call(target, graph, limit);
  Judgement judgement{.fired = rewrite.after || rewrite.verdict,
                      .verdict = rewrite.verdict,
                      .after = std::move(rewrite.after),
                      .time = rewrite.time};
  if (!rewrite.doubt.empty())
    return {.fired = true, .verdict = Verdict::undecided, .doubt = rewrite.doubt, .time = rewrite.time};
  const auto fail = [&](Failure failure) {
    if (!judgement.failure && !target.allowed.contains(failure.kind)) judgement.failure = std::move(failure);
  };
  if (const Status valid = judgement.after ? validate(*judgement.after) : Status(); !valid) {
    fail({FindingKind::invalid_graph, valid.error().message});
    judgement.after.reset();
  }
  if (judgement.after) {
    Verification verification =
        compare(graph, *judgement.after, {.tolerance = target.tolerance, .detail = Detail::verdict});
    judgement.verdict = verification.verdict;
    if (verification.verdict == Verdict::undecided) judgement.doubt = verification.reason;
    judgement.blocker = verification.blocker;
    if (verification.verdict == Verdict::different)
      fail({kind_of(verification.difference), std::move(verification.reason)});
    if (rewrite.failure && is_miscompile(rewrite.failure->kind)) fail(*rewrite.failure);
    judgement.after->hints = graph.hints;
    judgement.bytes_before = bytes_moved(graph, *target.backend);
    judgement.bytes_after = bytes_moved(*judgement.after, *target.backend);
    if (judgement.bytes_after > judgement.bytes_before && keeps_opaque_ops(graph, *judgement.after)) {
      fail({FindingKind::more_movement,
            fmt::format("it moves {} bytes before and {} after, under the {} backend; {} adds the most",
                        judgement.bytes_before, judgement.bytes_after, target.backend->name,
                        costlier_op(graph, *judgement.after, *target.backend))});
    }
  }
  if (rewrite.failure) fail(std::move(*rewrite.failure));
  return judgement;
}

Judgement judge_isolated(const Target& target, const Graph& graph, Seconds limit) {
  if (target.contained) return judge(target, graph, limit);
  Child child([&](const Child::Send& send) { send(encode(judge(target, graph, limit))); });
  const std::optional<std::string> answer = child.receive();
  const Ending ending = child.wait();
  if (answer) return decode_judgement(*answer);
  Failure failure{FindingKind::crash, "it " + ending.text};
  if (ending.timed_out) failure = {FindingKind::hang, "it does not finish in time"};
  return {.failure = target.allowed.contains(failure.kind) ? std::nullopt : std::optional(failure)};
}

}  // namespace axcheck
