#include <csignal>
#include "commands.h"

namespace axcheck::cli {
namespace {

Result<Printed> attempt(const std::string& name, const Arguments& arguments) {
  static const std::map<std::string, Command*> kCommands{
      {"check", check_command},   {"shrink", shrink_command}, {"replay", replay_command},
      {"verify", verify_command}, {"cost", cost_command},     {"optimize", optimize_command},
      {"run", run_graph_command}, {"show", show_command},     {"merge", merge_command},
  };
  try {
    return kCommands.at(name)(arguments);
  } catch (const std::bad_alloc&) {
    return invalid("out of memory");
  } catch (const std::exception& error) {
    return invalid("{}", error.what());
  }
}

}  // namespace

int run_command(const std::string& name, const Arguments& arguments) {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a write past a quota fails like any other, and is cleaned up
  const Result<Printed> result = attempt(name, arguments);
  if (!result) fmt::println(stderr, "axcheck: {}", result.error().message);
  const Printed printed = result ? *result : Printed{Exit::bad_input, "", {{"error", result.error().message}}};
  const std::string text =
      arguments.json ? printed.json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n' : printed.text;
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0)
    return static_cast<int>(printed.exit);
  std::perror("axcheck: cannot write to standard output");
  return static_cast<int>(Exit::bad_input);
}

}  // namespace axcheck::cli
