#pragma once

#include "axcheck/verify/verify.h"
#include "commands.h"

namespace axcheck::cli {

/// The sizes that `--dim` gives to the graph's symbols.
Result<Binding> read_dims(const Arguments& arguments, const Graph& graph);

Printed verdict_of(const Verification& verification, const Graph& after);

}  // namespace axcheck::cli
