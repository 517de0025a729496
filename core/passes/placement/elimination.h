#pragma once

#include <span>
#include <vector>

#include "axcheck/ir/ops.h"

namespace axcheck::placement {

/// Minimises a sum of terms, each a table over a few discrete variables, by eliminating one variable at a time. That is
/// exact, and takes linear time on graphs that are long and narrow, as neural networks are.
class Elimination {
 public:
  using Scope = SmallVector<int, 6>;

  struct Solution {
    std::vector<uint16_t> values;
    /// False if some variable was held at 0 to keep within the bound on work.
    bool exact = true;
  };

  int add_variable(size_t values);
  /// Returns the term's table, to be filled before the next call. The last variable counts fastest.
  std::span<double> add_term(Scope distinct_variables);

  /// No step looks at more than `most_cells` combinations. Ties go to the lower value.
  Solution solve(size_t most_cells) &&;

 private:
  struct Variable {
    size_t values;
    SmallVector<int, 4> terms;
    /// Once it is eliminated: where `best_` has its best value for each combination of `neighbours`.
    std::optional<size_t> best;
    Scope neighbours;
  };
  struct Term {
    Scope scope;
    size_t first;
  };

  size_t cells(const Scope& scope) const;
  size_t cells_to_eliminate(int variable, size_t most_cells) const;
  void eliminate(int variable, std::span<const int> terms, size_t values);

  std::vector<Variable> variables_;
  std::vector<Term> terms_;
  std::vector<double> tables_;
  std::vector<uint16_t> best_;
};

}  // namespace axcheck::placement
