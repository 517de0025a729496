#include "axcheck/passes/placement/elimination.h"

#include <queue>

namespace axcheck::placement {

int Elimination::add_variable(size_t values) {
  variables_.push_back({values});
  return static_cast<int>(variables_.size() - 1);
}

size_t Elimination::cells(const Scope& scope) const {
  size_t product = 1;
  for (const int variable : scope) product *= variables_[variable].values;
  return product;
}

std::span<double> Elimination::add_term(Scope distinct_variables) {
  const size_t first = tables_.size();
  tables_.resize(first + cells(distinct_variables));
  for (const int variable : distinct_variables) variables_[variable].terms.push_back(static_cast<int>(terms_.size()));
  terms_.push_back({std::move(distinct_variables), first});
  return std::span(tables_).subspan(first);
}

/// Stops counting above `most_cells`.
size_t Elimination::cells_to_eliminate(int variable, size_t most_cells) const {
  Scope seen{variable};
  size_t product = variables_[variable].values;
  for (const int term : variables_[variable].terms) {
    for (const int other : terms_[term].scope) {
      if (std::ranges::contains(seen, other)) continue;
      seen.push_back(other);
      product *= variables_[other].values;
      if (product > most_cells) return product;
    }
  }
  return product;
}

/// Replaces `terms` with one that has their least sum over the variable's first `values` values.
void Elimination::eliminate(int variable, std::span<const int> terms, size_t values) {
  Scope scope;
  for (const int term : terms) {
    for (const int other : terms_[term].scope) {
      auto& listed = variables_[other].terms;
      listed.erase(std::ranges::find(listed, term));
      if (other != variable && !std::ranges::contains(scope, other)) scope.push_back(other);
    }
  }
  const std::span<double> least = add_term(scope);

  // Each term is read through a cursor, which moves by a stride for each variable. The eliminated one comes last.
  struct Cursor {
    const double* at;
    SmallVector<size_t, 8> strides;
  };
  SmallVector<Cursor, 6> cursors;
  for (const int term : terms) {
    Cursor& cursor = cursors.emplace_back(&tables_[terms_[term].first], decltype(Cursor::strides)(scope.size() + 1));
    for (size_t stride = 1; const int other : terms_[term].scope | std::views::reverse) {
      cursor.strides[std::ranges::find(scope, other) - scope.begin()] = stride;
      stride *= variables_[other].values;
    }
  }
  variables_[variable].best = best_.size();
  SmallVector<size_t, 8> digits(scope.size());
  SmallVector<double, 32> sums(values);
  for (double& cell : least) {
    std::ranges::fill(sums, 0);
    for (const Cursor& cursor : cursors) {
      for (size_t value = 0, stride = cursor.strides.back(); value < values; ++value)
        sums[value] += cursor.at[value * stride];
    }
    const auto best = std::ranges::min_element(sums);
    cell = *best;
    best_.push_back(best - sums.begin());
    for (size_t i = scope.size(); i-- > 0;) {
      const bool wraps = ++digits[i] == variables_[scope[i]].values;
      for (Cursor& cursor : cursors) {
        cursor.at = wraps ? cursor.at - (digits[i] - 1) * cursor.strides[i] : cursor.at + cursor.strides[i];
      }
      if (!wraps) break;
      digits[i] = 0;
    }
  }
  if (values > 1) variables_[variable].neighbours = std::move(scope);
}

Elimination::Solution Elimination::solve(size_t most_cells) && {
  Solution solution{std::vector<uint16_t>(variables_.size())};
  using Entry = std::pair<size_t, int>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> cheapest;
  std::vector<size_t> price(variables_.size());
  const auto reprice = [&](int variable) {
    cheapest.emplace(price[variable] = cells_to_eliminate(variable, most_cells), variable);
  };
  for (int variable = 0; variable < std::ssize(variables_); ++variable) reprice(variable);

  std::vector<int> eliminated;
  while (!cheapest.empty()) {
    const auto [needed, variable] = cheapest.top();
    cheapest.pop();
    if (variables_[variable].best || needed != price[variable]) continue;
    const auto terms = variables_[variable].terms;
    const size_t first_new = terms_.size();
    if (needed <= most_cells) {
      eliminate(variable, {terms.data(), terms.size()}, variables_[variable].values);
      eliminated.push_back(variable);
    } else {
      for (const int term : terms) eliminate(variable, {&term, 1}, 1);
      solution.exact = false;
    }
    for (size_t term = first_new; term < terms_.size(); ++term) std::ranges::for_each(terms_[term].scope, reprice);
  }
  for (const int variable : eliminated | std::views::reverse) {
    size_t cell = 0;
    for (const int other : variables_[variable].neighbours)
      cell = cell * variables_[other].values + solution.values[other];
    solution.values[variable] = best_[*variables_[variable].best + cell];
  }
  return solution;
}

}  // namespace axcheck::placement
