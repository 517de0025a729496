#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace axcheck::cli {

/// Draws a bar on standard error, if that is a terminal, until the returned function is destroyed. The function gives
/// false once the user has pressed Ctrl-C, or a scheduler has sent SIGTERM; a second one ends the program.
std::function<bool(double done, uint64_t cases)> progress_bar();

/// The same bar for work in stages, which Ctrl-C simply ends.
std::function<void(std::string_view stage, double done)> stage_bar();

}  // namespace axcheck::cli
