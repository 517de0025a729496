#pragma once

#include <nlohmann/json.hpp>

#include "arguments.h"
#include "axcheck/ir/result.h"

namespace axcheck::cli {

enum class Exit : uint8_t { holds = 0, found = 1, bad_input = 2, undecided = 3 };

/// A command's result, for people and for programs.
struct Printed {
  Exit exit = Exit::holds;
  std::string text;
  nlohmann::json json;
};

using Command = Result<Printed>(const Arguments& arguments);
Command check_command, shrink_command, replay_command, merge_command;
Command verify_command, optimize_command, cost_command, run_graph_command, show_command;

}  // namespace axcheck::cli
