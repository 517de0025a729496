#pragma once

#include "axcheck/campaign/corpus.h"
#include "axcheck/campaign/finding.h"

// Findings and judgements as JSON, on disk and between processes.

namespace axcheck {

inline constexpr int kFindingVersion = 1;

/// One line each.
std::string encode(const Judgement& judgement);
std::string encode(const Finding& finding);
/// `which` is a target's position.
std::string encode(size_t which, const Discovery& discovery);
std::string encode(size_t which, const Declines& declines);
std::pair<size_t, Discovery> decode_discovery(std::string_view line);
std::pair<size_t, Declines> decode_declines(std::string_view line);
Judgement decode_judgement(std::string_view line);
Finding decode_finding(std::string_view line);

/// A finding's finding.json, which leaves the graphs to their own files.
std::string finding_record(const Finding& finding);
Result<Finding> read_finding_record(std::string_view text);

}  // namespace axcheck
