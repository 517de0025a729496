#include "axcheck/campaign/run_record.h"

#include <nlohmann/json.hpp>

#include "axcheck/io/files.h"
#include "axcheck/ir/text.h"

namespace axcheck {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Missed, measured, cases, bytes_left, bytes_best)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, cases, fired, failed, verdicts, ops, bytes_before, bytes_after, missed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Moment, seconds, cases, fired, features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Family, graphs, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceLine, number, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceFunction, file, name, lines, was_called)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CheckReport, targets, doubts, unmodelled, declines, unreached, histories, families,
                                   planned, finished, next_case)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunRecord, report, findings, seconds_allowed, seconds_spent)

namespace {

Result<RunRecord> read_run_record(std::string_view text) try {
  const json fields = json::parse(text);
  if (fields.at("version") != kRunVersion)
    return invalid("this axcheck reads runs of version {}, not {}", kRunVersion, fields["version"].dump());
  auto record = fields.get<RunRecord>();
  record.report.time = Seconds(fields.at("seconds").get<double>());
  for (const json& failure : fields.at("unshrunk"))
    record.report.unshrunk.emplace_back(failure.at("target").get<std::string>(),
                                        AX_TRY(parse_graph(failure.at("graph").get<std::string>())));
  return record;
} catch (const json::exception& error) {
  return invalid("this is not the record of a run: {}", error.what());
}

}  // namespace

std::string run_record_text(const RunRecord& record) {
  json fields = record;
  fields.update({{"version", kRunVersion}, {"seconds", record.report.time.count()}, {"unshrunk", json::array()}});
  for (const auto& [target, graph] : record.report.unshrunk)
    fields["unshrunk"].push_back({{"target", target}, {"graph", to_text(graph)}});
  return fields.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

Result<RunRecord> load_run_record(const std::filesystem::path& path) {
  return within(path.string(), read_run_record(AX_TRY(read_file(path))));
}

}  // namespace axcheck
