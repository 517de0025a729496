#pragma once

// RapidCheck's headers use parts of the standard library that C++23 deprecates.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>
#pragma GCC diagnostic pop

#include <ostream>

#include "axcheck/generate/generate.h"
#include "axcheck/ir/text.h"
#include "axcheck/shrink/shrink.h"

namespace axcheck {

/// Generated graphs. They shrink as graphs, since shrinking the draws behind one would discard all the later draws.
inline rc::Gen<Graph> graphs(const GeneratorOptions& options = {}) {
  return [options](rc::Random random, int /*size*/) {
    Choices choices(random.next());
    return rc::shrinkable::shrinkRecur(generate(choices, options), [](const Graph& graph) {
      std::vector<Graph> simpler;
      offer_simpler(graph, [&](Graph candidate) {
        simpler.push_back(std::move(candidate));
        return false;
      });
      return rc::seq::fromContainer(std::move(simpler));
    });
  };
}

/// How RapidCheck prints a counterexample.
inline void showValue(const Graph& graph, std::ostream& out) { out << to_text(graph); }

}  // namespace axcheck
