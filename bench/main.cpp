#include <benchmark/benchmark.h>
#include <omp.h>

#include <CLI/CLI.hpp>

#include "benchmarks.h"

// NOLINTNEXTLINE(bugprone-exception-escape): setting up CLI11 throws only on our own mistakes
int main(int argc, char** argv) {
  using namespace axcheck::bench;
  constexpr int kBadUsage = 2;
  benchmark::Initialize(&argc, argv, [] {
    fmt::println(
        "axcheck-bench [--cases FILE.csv]... [--threads N]\n\n"
        "Times each row of the tables; with none, LayerNorm and the harness. It also takes the flags of");
    benchmark::PrintDefaultHelp();
  });

  std::vector<std::string> tables;
  int threads = 1;
  CLI::App app;
  app.add_option("--cases", tables);
  app.add_option("--threads", threads)->check(CLI::Range(1, 1024));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  omp_set_num_threads(threads);

  for (const std::string& table : tables) {
    const auto cases = read_cases(table);
    if (!cases) {
      fmt::println(stderr, "axcheck-bench: {}", cases.error().message);
      return kBadUsage;
    }
    std::ranges::for_each(*cases, register_kernel_case);
  }
  if (tables.empty()) {
    register_layer_norm();
    register_harness();
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
