#include "axcheck/campaign/known.h"

#include "axcheck/campaign/causes.h"
#include "axcheck/campaign/folders.h"

namespace axcheck {

Result<KnownFindings> KnownFindings::load(const std::filesystem::path& directory, std::span<const Target> targets,
                                          Seconds limit) {
  std::vector<Finding> saved;
  for (const std::filesystem::path& path : AX_TRY(saved_cases(directory))) {
    if (is_finding_folder(path)) saved.push_back(AX_TRY(load_finding(path)));
  }
  KnownFindings known;
  for (const Target& target : targets) {
    const bool takes_all = targets.size() == 1 && !std::ranges::contains(saved, target.name, &Finding::target);
    for (const Finding& finding : saved) {
      if (!takes_all && finding.target != target.name) continue;
      Judgement judgement = judge_isolated(target, finding.before, limit);
      if (!judgement.failure) {
        known.gone.push_back(finding.path);
        continue;
      }
      Finding& again = known.failing.emplace_back(finding_of(target, finding.before, std::move(judgement)));
      again.path = finding.path;
      again.count = 0;
    }
  }
  return known;
}

void KnownFindings::absorb(std::vector<Finding>& findings) {
  std::erase_if(findings, [&](const Finding& finding) {
    const auto known = std::ranges::find_if(failing, [&](const Finding& each) { return same_cause(each, finding); });
    if (known != failing.end()) known->count += finding.count;
    return known != failing.end();
  });
}

}  // namespace axcheck
