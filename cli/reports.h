#pragma once

#include "axcheck/campaign/check.h"
#include "axcheck/campaign/known.h"
#include "commands.h"

// How findings and runs are printed.

namespace axcheck::cli {

nlohmann::json json_of(const Finding& finding);
Printed listing(std::span<const Finding> findings);
/// Says so if a target is over the limit of --max-missed.
std::optional<std::string> missed_too_much(const std::string& name, const Tally& tally, const Arguments& arguments);
/// `page` is the HTML report, if there is one.
Printed summary(const CheckReport& report, const KnownFindings& known, const std::optional<std::filesystem::path>& page,
                const Arguments& arguments);
/// "1 case", "2 cases"
std::string counted(size_t count, std::string_view noun);

}  // namespace axcheck::cli
