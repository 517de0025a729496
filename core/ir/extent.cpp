#include "axcheck/ir/extent.h"

#include <fmt/format.h>

#include <atomic>
#include <boost/container/small_vector.hpp>
#include <boost/container_hash/hash.hpp>
#include <memory>

#include "axcheck/ir/quoting.h"

namespace axcheck {
namespace {

/// A symbol, or the length of a slice.
struct Factor {
  std::string text;  // identifies the factor
  std::string name;  // empty for a slice
  Extent whole;
  int64_t start = 0;
  int64_t end = 0;
  int64_t step = 0;
};
using FactorPtr = std::shared_ptr<const Factor>;
using Factors = boost::container::small_vector<FactorPtr, 2>;  // sorted by text

struct Term {
  int64_t coefficient;
  Factors factors;
};
using Terms = boost::container::small_vector<Term, 2>;  // largest first

bool text_before(const FactorPtr& a, const FactorPtr& b) { return a != b && a->text < b->text; }

/// By degree, then lexicographically: an order that products preserve, which division relies on.
std::strong_ordering compare(const Factors& a, const Factors& b) {
  if (a.size() != b.size()) return a.size() <=> b.size();
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i] && a[i]->text != b[i]->text) return b[i]->text <=> a[i]->text;
  }
  return std::strong_ordering::equal;
}

int64_t slice_length(int64_t extent, int64_t start, int64_t end, int64_t step) {
  if (extent <= 0) return 0;
  const auto from_front = [&](int64_t index) { return index < 0 ? index + extent : index; };
  const int64_t last = step > 0 ? extent : extent - 1;
  const int64_t first = std::clamp<int64_t>(from_front(start), 0, last);
  const int64_t stop = std::clamp<int64_t>(from_front(end), step > 0 ? 0 : -1, last);
  if (step > 0) return stop > first ? (stop - first - 1) / step + 1 : 0;
  return stop < first ? (stop - first + 1) / step + 1 : 0;
}

}  // namespace

struct Polynomial {
  mutable std::atomic<int> references = 1;
  Terms terms;

  /// The terms of any extent; `scratch` holds them for an integer.
  static const Terms& terms_of(const Extent& extent, Terms& scratch) {
    if (!extent.is_static()) return extent.polynomial().terms;
    if (extent != 0) scratch.push_back({extent.value(), {}});
    return scratch;
  }

  static Extent sum_of(Terms terms) {
    if (terms.size() > 1) {
      std::ranges::sort(terms, [](const Term& a, const Term& b) { return compare(a.factors, b.factors) > 0; });
      for (size_t i = terms.size() - 1; i > 0; --i) {
        if (compare(terms[i - 1].factors, terms[i].factors) != 0) continue;
        terms[i - 1].coefficient = (Extent(terms[i - 1].coefficient) + std::exchange(terms[i].coefficient, 0)).value();
      }
    }
    terms.erase(std::ranges::remove(terms, 0, &Term::coefficient).begin(), terms.end());
    if (terms.empty()) return 0;
    if (terms.front().factors.empty()) return terms.front().coefficient;
    Extent extent;
    extent.bits_ = reinterpret_cast<int64_t>(new Polynomial{.terms = std::move(terms)}) + 1;
    return extent;
  }

  static Extent of(FactorPtr factor) { return sum_of({Term{1, {std::move(factor)}}}); }
};

const Polynomial& Extent::polynomial() const {
  return *reinterpret_cast<const Polynomial*>(bits_ - 1);  // NOLINT(performance-no-int-to-ptr): a tagged pointer
}

void Extent::retain() const { polynomial().references.fetch_add(1, std::memory_order_relaxed); }

void Extent::release() const {
  if (polynomial().references.fetch_sub(1, std::memory_order_acq_rel) == 1) delete &polynomial();
}

Extent Extent::symbol(std::string_view name) {
  assert(!name.empty());
  return Polynomial::of(std::make_shared<Factor>(spell_name(name), std::string(name)));
}

Extent Extent::sliced(const Extent& whole, int64_t start, int64_t end, int64_t step) {
  if (whole.is_static()) return slice_length(whole.value(), start, end, step);
  if (step == 1 && (start == 0 || start <= -kMaxElements) && end >= kMaxElements) return whole;
  if (step == -1 && (start == -1 || start >= kMaxElements) && end < -kMaxElements) return whole;
  std::string text = fmt::format("slice({},{},{},{})", whole, start, end, step);
  return Polynomial::of(std::make_shared<Factor>(std::move(text), "", whole, start, end, step));
}

std::optional<std::string_view> Extent::name() const {
  if (is_static()) return std::nullopt;
  const Terms& terms = polynomial().terms;
  if (terms.size() != 1 || terms[0].coefficient != 1 || terms[0].factors.size() != 1) return std::nullopt;
  if (terms[0].factors[0]->name.empty()) return std::nullopt;
  return terms[0].factors[0]->name;
}

size_t Extent::complexity() const {
  if (is_static()) return 0;
  size_t count = 0;
  for (const Term& term : polynomial().terms) {
    for (const FactorPtr& factor : term.factors) count += 1 + factor->whole.complexity();
  }
  return count;
}

void Extent::for_each_symbol(const std::function<void(const std::string&)>& visit) const {
  if (is_static()) return;
  for (const Term& term : polynomial().terms) {
    for (const FactorPtr& factor : term.factors) {
      factor->name.empty() ? factor->whole.for_each_symbol(visit) : visit(factor->name);
    }
  }
}

std::vector<Extent::Monomial> Extent::monomials() const {
  Terms scratch;
  std::vector<Monomial> monomials;
  for (const Term& term : Polynomial::terms_of(*this, scratch)) {
    monomials.push_back({term.coefficient, {}});
    for (const FactorPtr& factor : term.factors) monomials.back().factors.push_back(Polynomial::of(factor));
  }
  return monomials;
}

Extent Extent::substitute(const Binding& binding) const {
  if (is_static() || binding.empty()) return *this;
  Extent sum;
  for (const Term& term : polynomial().terms) {
    Extent product = term.coefficient;
    for (const FactorPtr& factor : term.factors) {
      if (factor->name.empty()) {
        product = product * sliced(factor->whole.substitute(binding), factor->start, factor->end, factor->step);
      } else {
        const Extent* bound = binding.find(factor->name);
        product = product * (bound != nullptr ? *bound : Polynomial::of(factor));
      }
    }
    sum = sum + product;
  }
  return sum;
}

int64_t Extent::evaluate_symbolic(const Binding& binding, int64_t otherwise) const {
  Extent sum;
  for (const Term& term : polynomial().terms) {
    Extent product = term.coefficient;
    for (const FactorPtr& factor : term.factors) {
      if (factor->name.empty()) {
        const int64_t whole = factor->whole.evaluate(binding, otherwise);
        product = product * slice_length(whole, factor->start, factor->end, factor->step);
      } else {
        const Extent* bound = binding.find(factor->name);
        product = product * (bound != nullptr ? bound->value() : otherwise);
      }
    }
    sum = sum + product;
  }
  return sum.value();
}

Extent Extent::add_symbolic(const Extent& a, const Extent& b) {
  if (a == 0) return b;
  if (b == 0) return a;
  Terms left;
  Terms right;
  Terms sum = Polynomial::terms_of(a, left);
  for (const Term& term : Polynomial::terms_of(b, right)) sum.push_back(term);
  return Polynomial::sum_of(std::move(sum));
}

Extent Extent::multiply_symbolic(const Extent& a, const Extent& b) {
  if (a == 1 || b == 0) return b;
  if (b == 1 || a == 0) return a;
  Terms left;
  Terms right;
  Terms product;
  const Terms& others = Polynomial::terms_of(b, right);
  for (const Term& x : Polynomial::terms_of(a, left)) {
    for (const Term& y : others) {
      product.push_back({saturating_product(x.coefficient, y.coefficient), {}});
      std::ranges::merge(x.factors, y.factors, std::back_inserter(product.back().factors), text_before);
    }
  }
  return Polynomial::sum_of(std::move(product));
}

std::optional<Extent> Extent::divide_symbolic(const Extent& a, const Extent& b) {
  if (b == 0) return std::nullopt;
  if (b == 1) return a;
  if (a == b) return 1;
  Terms divisor_scratch;
  const Term& divisor = Polynomial::terms_of(b, divisor_scratch).front();
  Extent quotient;
  for (Extent rest = a; rest != 0;) {
    Terms scratch;
    const Term& lead = Polynomial::terms_of(rest, scratch).front();
    if (std::abs(lead.coefficient) == kLimit || lead.coefficient % divisor.coefficient != 0) return std::nullopt;
    if (!std::ranges::includes(lead.factors, divisor.factors, text_before)) return std::nullopt;
    Term step{lead.coefficient / divisor.coefficient, {}};
    std::ranges::set_difference(lead.factors, divisor.factors, std::back_inserter(step.factors), text_before);
    const Extent part = Polynomial::sum_of({std::move(step)});
    quotient = quotient + part;
    rest = rest - part * b;
  }
  return quotient;
}

std::strong_ordering Extent::compare_symbolic(const Extent& a, const Extent& b) {
  Terms left_scratch;
  Terms right_scratch;
  const Terms& left = Polynomial::terms_of(a, left_scratch);
  const Terms& right = Polynomial::terms_of(b, right_scratch);
  for (size_t i = 0; i < left.size() || i < right.size(); ++i) {
    const std::strong_ordering order = i == left.size()    ? std::strong_ordering::less
                                       : i == right.size() ? std::strong_ordering::greater
                                                           : compare(left[i].factors, right[i].factors);
    if (order > 0) return left[i].coefficient <=> 0;
    if (order < 0) return 0 <=> right[i].coefficient;
    if (left[i].coefficient != right[i].coefficient) return left[i].coefficient <=> right[i].coefficient;
  }
  return std::strong_ordering::equal;
}

size_t Extent::hash_symbolic() const {
  size_t hash = 0;
  for (const Term& term : polynomial().terms) {
    boost::hash_combine(hash, term.coefficient);
    for (const FactorPtr& factor : term.factors) boost::hash_combine(hash, factor->text);
  }
  return hash;
}

std::string format_as(const Extent& extent) {
  if (extent.is_static()) return std::to_string(extent.value());
  std::string text;
  for (const Term& term : extent.polynomial().terms) {
    if (!text.empty() && term.coefficient > 0) text += '+';
    const bool bare = term.coefficient == 1 && !term.factors.empty();
    if (!bare) text += std::to_string(term.coefficient);
    for (size_t i = 0; i < term.factors.size(); ++i) text += (bare && i == 0 ? "" : "*") + term.factors[i]->text;
  }
  return text;
}

const Extent* Binding::find(std::string_view symbol) const {
  const auto found = std::ranges::lower_bound(entries_, symbol, {}, &Entry::first);
  return found != entries_.end() && found->first == symbol ? &found->second : nullptr;
}

void Binding::set(std::string_view symbol, Extent value) {
  auto place = std::ranges::lower_bound(entries_, symbol, {}, &Entry::first);
  if (place == entries_.end() || place->first != symbol) place = entries_.emplace(place, symbol, 0);
  place->second = std::move(value);
}

}  // namespace axcheck
