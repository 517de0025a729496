#pragma once

#include "axcheck/generate/choices.h"
#include "axcheck/ir/graph.h"

// What must hold of any input. The properties feed these from seeds, and the fuzzers from libFuzzer's bytes. An error
// says what was violated.

namespace axcheck::laws {

/// A permute or a reduction of any view, in unaligned buffers, gives what the reference gives, on every instruction set
/// and however it is tuned.
Status kernels_match_reference(Choices& choices);

/// A list of axes is accepted and read as each policy defines.
Status axes_follow_policies(std::span<const int64_t> axes, int rank);

/// A valid graph reads back from its text as the same graph.
Status text_round_trips(const Graph& graph);

/// A valid graph, if ONNX can express it, reads back from its model as one that does not differ.
Status onnx_round_trips(const Graph& graph);

/// Breaks a rewritten graph in several small ways. Whatever the prover still takes for equal must evaluate alike.
Status proofs_agree_with_evaluation(Choices& choices);

}  // namespace axcheck::laws
