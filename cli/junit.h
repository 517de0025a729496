#pragma once

#include <string>
#include <vector>

namespace axcheck::cli {

struct TestCase {
  std::string name;
  /// "failure", "error" or "skipped"; empty if it passed.
  std::string outcome;
  std::string message;
  std::string details;
};

std::string junit_xml(const std::vector<TestCase>& cases, double seconds);

}  // namespace axcheck::cli
