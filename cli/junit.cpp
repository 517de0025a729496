#include "junit.h"

#include "axcheck/io/markup.h"

namespace axcheck::cli {

std::string junit_xml(const std::vector<TestCase>& cases, double seconds) {
  const auto count = [&](std::string_view outcome) { return std::ranges::count(cases, outcome, &TestCase::outcome); };
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "<testsuite name=\"axcheck\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" time=\"{:.3f}\">\n",
      cases.size(), count("failure"), count("error"), count("skipped"), seconds);
  for (const TestCase& test : cases) {
    xml += fmt::format(R"(<testcase classname="axcheck" name="{}">)", xml_text(test.name));
    if (!test.outcome.empty())
      xml +=
          fmt::format(R"(<{0} message="{1}">{2}</{0}>)", test.outcome, xml_text(test.message), xml_text(test.details));
    xml += "</testcase>\n";
  }
  return xml + "</testsuite>\n</testsuites>\n";
}

}  // namespace axcheck::cli
