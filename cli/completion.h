#pragma once

#include <map>
#include <string>
#include <vector>

namespace axcheck::cli {

/// Each command's long options.
using OptionNames = std::map<std::string, std::vector<std::string>>;

/// A script for bash, zsh or fish to source.
std::string completion_script(const std::string& shell, const OptionNames& commands);

}  // namespace axcheck::cli
