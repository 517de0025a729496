#pragma once

#include <map>
#include <optional>
#include <string>

#include "axcheck/ir/graph.h"

namespace axcheck {

enum class Verdict : uint8_t {
  proved,     ///< equal for all finite inputs and all sizes, by a symbolic argument
  tested,     ///< no difference under exact or numeric evaluation
  different,  ///< a concrete input shows a difference, or the signatures differ
  undecided,  ///< neither
};
inline constexpr std::array<std::string_view, 4> kVerdicts{"proved", "tested", "different", "undecided"};
inline std::string_view format_as(Verdict verdict) { return kVerdicts[static_cast<size_t>(verdict)]; }

enum class Method : uint8_t { signature, proof, exact, numeric };
inline std::string_view format_as(Method method) {
  return std::array{"signature", "proof", "exact", "numeric"}[static_cast<size_t>(method)];
}

enum class Difference : uint8_t { none, signature, values, precision };

/// An input on which two graphs differ, and the first element that shows it.
struct Witness {
  Binding sizes;
  std::map<std::string, Tensor> inputs;
  /// A position among BEFORE's outputs, and an offset in that output.
  size_t output = 0;
  int64_t element = 0;
  /// What each graph computes there, in its own types.
  Number before;
  Number after;
  /// The input and constant elements that each value came from, such as "x[0,1], c[2]".
  std::string before_origin;
  std::string after_origin;
};

struct Verification {
  Verdict verdict = Verdict::undecided;
  /// The method that had the last word.
  Method method = Method::proof;
  Difference difference = Difference::none;
  /// One sentence on what the verdict rests on. Empty for a plain proof.
  std::string reason;
  /// The first wrong node in AFTER, where values or precision differ.
  std::optional<NodeId> node;
  std::optional<Witness> witness;
  /// The type of the opaque op that left it undecided, if one did.
  std::string blocker;

  bool holds() const { return verdict == Verdict::proved || verdict == Verdict::tested; }
};

struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

struct VerifyOptions {
  /// Symbols to hold at one size, if there is no proof for all sizes.
  Binding pinned;
  /// Differences to accept beyond rounding.
  Tolerance tolerance;
  /// Whether to find the first wrong node and the witness's origins, which takes further evaluations.
  bool locate = true;
};

/// Decides whether two valid graphs compute the same. Inputs are matched by name. Outputs are matched by name where
/// both graphs name them all, else by position.
Verification verify(const Graph& before, const Graph& after, const VerifyOptions& options = {});

}  // namespace axcheck
