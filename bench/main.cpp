#include <benchmark/benchmark.h>
#include <omp.h>

#include <CLI/CLI.hpp>
#include <set>

#include "axcheck/kernels/machine.h"
#include "benchmarks.h"

namespace axcheck::bench {
namespace {

struct Arguments {
  std::vector<std::string> tables;
  std::vector<std::string> models;
  std::vector<std::pair<std::string, int64_t>> dims;
  int drawn = 0;
  uint64_t seed = 1;
  int threads = 1;
  std::string instruction_set{kernels::instruction_sets()[0]};
  KernelOptions options;
};

void describe(CLI::App& app, Arguments& arguments) {
  app.add_option("--cases", arguments.tables, "A CSV table of cases")->type_name("FILE");
  app.add_option("--model", arguments.models, "Take the cases from a graph")->type_name("FILE");
  app.add_option("--dim", arguments.dims, "The size of a symbolic extent (default: 1)")
      ->delimiter('=')
      ->type_name("NAME=N");
  app.add_option("--draw", arguments.drawn, "Draw this many cases at random")->check(CLI::NonNegativeNumber);
  app.add_option("--seed", arguments.seed, "For --draw");
  app.add_option("--threads", arguments.threads)->check(CLI::Range(1, 1024));
  app.add_option("--isa", arguments.instruction_set, "The instruction set for axcheck's kernels");
  app.add_option("--also", arguments.options.also, "More contestants")
      ->delimiter(',')
      ->check(CLI::IsMember(kOtherContestants));
  app.add_option("--rounds", arguments.options.rounds, "Turns for each contestant")->check(CLI::Range(1, 100));
  app.add_option("--skew", arguments.options.skew, "Start buffers this far into a cache line")
      ->check(CLI::Range(0, 63));
}

Status register_all(const Arguments& arguments) {
  omp_set_num_threads(arguments.threads);
  AX_TRY(kernels::use_instruction_set(arguments.instruction_set));
  benchmark::AddCustomContext("instruction_set", arguments.instruction_set);
  Binding sizes;
  for (const auto& [symbol, size] : arguments.dims) sizes.set(symbol, size);

  KernelCases cases = draw_cases(arguments.drawn, arguments.seed);
  for (const std::string& table : arguments.tables) cases.append_range(AX_TRY(read_cases(table)));
  for (const std::string& model : arguments.models) cases.append_range(AX_TRY(cases_in_model(model, sizes)));
  std::set<std::string> names;
  for (KernelCase& row : cases) {
    while (!names.insert(row.name).second) row.name += '_';
    register_kernel_case(row, arguments.options);
  }
  if (!cases.empty()) return {};
  register_layer_norm();
  register_calibration();
  register_harness();
  register_detection();
  return {};
}

}  // namespace
}  // namespace axcheck::bench

// NOLINTNEXTLINE(bugprone-exception-escape): setting up CLI11 throws only on our own mistakes
int main(int argc, char** argv) {
  using namespace axcheck::bench;
  constexpr int kBadUsage = 2;
  static CLI::App app(
      "Times permutes and reductions; with none, LayerNorm, the cost model, the harness and its detection.",
      "axcheck-bench");
  Arguments arguments;
  describe(app, arguments);
  benchmark::Initialize(&argc, argv, [] {
    fmt::println("{}\nIt also takes the flags of", app.help());
    benchmark::PrintDefaultHelp();
  });
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  if (const axcheck::Status registered = register_all(arguments); !registered) {
    fmt::println(stderr, "axcheck-bench: {}", registered.error().message);
    return kBadUsage;
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  if (found_a_fault) fmt::println(stderr, "axcheck-bench: one of axcheck's own results was wrong");
  return found_a_fault ? 1 : 0;
}
