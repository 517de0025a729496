#pragma once

#include "axcheck/campaign/report.h"

namespace axcheck {

/// One page that needs no other file, and runs no script.
std::string html_report(const CheckReport& report);

}  // namespace axcheck
