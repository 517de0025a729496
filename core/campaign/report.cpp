#include "axcheck/campaign/report.h"

namespace axcheck {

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
  if (sum.cases < planned) return fmt::format("only {} of the {} enumerated cases were checked", sum.cases, planned);
  if (targets.empty()) return "there is no record of a run";
  for (const auto& [name, tally] : targets) {
    if (tally.fired == 0 && (sum.fired == 0 || tally.cases >= kFairChance))
      return fmt::format("{} never fired, so it has not been tested", name);
  }
  if (sum.count(Verdict::undecided) * 100 <= sum.fired) return std::nullopt;
  return fmt::format("{} of the {} rewrites are undecided, which is over 1%", sum.count(Verdict::undecided), sum.fired);
}

void CheckReport::join(const CheckReport& other) {
  const auto add = [](auto& counts, const auto& more) {
    for (const auto& [key, count] : more) counts[key] += count;
  };
  for (const auto& [name, tally] : other.targets) {
    const auto own = std::ranges::find(targets, name, [](const auto& target) { return target.first; });
    (own != targets.end() ? *own : targets.emplace_back(name, Tally())).second += tally;
  }
  add(doubts, other.doubts);
  add(unmodelled, other.unmodelled);
  for (const auto& [name, reasons] : other.declines) add(declines[name], reasons);
  for (const auto& [name, functions] : other.unreached) {
    if (const auto [own, added] = unreached.emplace(name, functions); !added) keep_common_lines(own->second, functions);
  }
  time = std::max(time, other.time);
  histories.append_range(other.histories);
  if (other.families.empty()) return;
  families = other.families;
  planned = other.targets.size() * size_of(families);
}

}  // namespace axcheck
