#pragma once

#include <boost/static_string.hpp>

#include "axcheck/campaign/check.h"

namespace axcheck {

/// All that it takes to make a case again, in another process.
struct Recipe {
  uint64_t index = 0;
  /// The target's position.
  size_t which = 0;
  /// The position of a given case.
  std::optional<size_t> given;
  /// The text of the graph that it varies, if any.
  boost::static_string<size_t{1} << 14> model;
};

/// Makes a worker's graphs: generated, varied, given or enumerated.
class CaseSource {
 public:
  CaseSource(std::span<const Target> targets, const CheckOptions& options, std::span<const Corpus> corpora);

  /// Indices must not fall from one call to the next.
  Graph make(uint64_t index, std::optional<size_t> given, Recipe& recipe);
  Graph make_again(const Recipe& recipe);

 private:
  Graph build(const Recipe& recipe, const Graph* model);

  std::span<const Target> targets_;
  const CheckOptions& options_;
  std::span<const Corpus> corpora_;
  Enumeration enumeration_;
};

}  // namespace axcheck
