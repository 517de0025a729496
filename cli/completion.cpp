#include "completion.h"

#include <fmt/ranges.h>

#include "axcheck/campaign/target.h"

namespace axcheck::cli {
namespace {

std::string words(const auto& range) { return fmt::to_string(fmt::join(range, " ")); }

/// The options that take one of a few words. After any other, the shell offers files.
std::map<std::string, std::string> choices() {
  return {{"--pass", words(builtin_target_names())},
          {"--backend", words(backends() | std::views::transform(&Backend::name))},
          {"--allow", words(kFindingKinds)}};
}

std::string for_bash(const OptionNames& commands) {
  std::string cases = fmt::format("    1:*) words='{}' ;;\n", words(commands | std::views::keys));
  for (const auto& [option, values] : choices()) cases += fmt::format("    *:*:{}:*) words='{}' ;;\n", option, values);
  for (const auto& [command, options] : commands)
    cases += fmt::format("    *:{}:*:-*) words='{}' ;;\n", command, words(options));
  return fmt::format(R"sh(_axcheck() {{
  local words= word=${{COMP_WORDS[COMP_CWORD]}}
  case $COMP_CWORD:${{COMP_WORDS[1]}}:${{COMP_WORDS[COMP_CWORD-1]}}:$word in
{}  esac
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _axcheck axcheck
)sh",
                     cases);
}

std::string for_fish(const OptionNames& commands) {
  std::string script =
      fmt::format("complete -c axcheck -n __fish_use_subcommand -f -a '{}'\n", words(commands | std::views::keys));
  const std::map<std::string, std::string> values = choices();
  for (const auto& [command, options] : commands) {
    for (const std::string& option : options) {
      script +=
          fmt::format("complete -c axcheck -n '__fish_seen_subcommand_from {}' -l {}{}\n", command, option.substr(2),
                      values.contains(option) ? fmt::format(" -x -a '{}'", values.at(option)) : "");
    }
  }
  return script;
}

}  // namespace

std::string completion_script(const std::string& shell, const OptionNames& commands) {
  if (shell == "fish") return for_fish(commands);
  return (shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "") + for_bash(commands);
}

}  // namespace axcheck::cli
