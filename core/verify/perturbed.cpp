#include "axcheck/verify/perturbed.h"

#include "axcheck/eval/dense.h"
#include "axcheck/eval/run.h"
#include "axcheck/ir/random.h"
#include "axcheck/verify/locate.h"
#include "axcheck/verify/samples.h"

namespace axcheck {
namespace {

constexpr double kJitter = 3;       // units of roundoff
constexpr double kNoiseMargin = 4;  // a gap within this many times the noise is rounding
constexpr int kConfirmingRuns = 8;  // of each graph, before a gap counts as a difference
constexpr Budget kLargestOp{int64_t{1} << 29, int64_t{1} << 38};

void for_each_real(const Tensor& tensor, const auto& visit) {
  if (tensor.dtype() == DType::f32 && reinterpret_cast<uintptr_t>(tensor.bytes().data()) % alignof(float) == 0) {
    std::ranges::for_each(floats_of(tensor), visit);
  } else {
    for (int64_t i = 0, count = tensor.size(); i < count; ++i) visit(tensor.at(i).real);
  }
}

Tensor jittered(const Tensor& tensor, Random& random) {
  Tensor result(tensor.dtype(), tensor.shape());
  const double reach = kJitter * unit_roundoff(tensor.dtype());
  auto* floats = tensor.dtype() == DType::f32 ? reinterpret_cast<float*>(result.mutable_data()) : nullptr;
  int64_t i = 0;
  for_each_real(tensor, [&](double x) {
    const double moved = x * (1 + random.uniform(-reach, reach));
    floats != nullptr ? void(floats[i++] = static_cast<float>(moved)) : result.set(i++, Number::of_real(moved));
  });
  return result;
}

bool rounds(const Node& node) {
  const auto* pointwise = node.as<Pointwise>();
  const auto* reduce = node.as<Reduce>();
  return is_float(node.type().dtype) &&
         (pointwise != nullptr ? pointwise->function->roundings > 0
          : reduce != nullptr  ? reduce->kind != Reduce::Kind::max && reduce->kind != Reduce::Kind::min
                               : is<Softmax, MatMul, Dequantize>(node.op));
}

/// Enough to know a value again, in the same order or in any.
struct Fingerprint {
  Type type;
  double norm = 0;
  /// Sums of several functions of the elements, since a normalisation fixes the plainest ones whatever its input is.
  std::array<double, 3> sums{};
  double weighted = 0;

  explicit Fingerprint(const Tensor& tensor) : type(tensor.type()) {
    for_each_real(tensor, [&](double x) { norm += std::isfinite(x) ? x * x : 0; });
    norm = std::sqrt(norm);
    const double typical = norm / std::sqrt(std::max<int64_t>(tensor.size(), 1));
    Random weights(0);
    for_each_real(tensor, [&](double x) {
      const double weight = weights.uniform(-1, 1);
      if (!std::isfinite(x)) return;
      sums[0] += x, sums[1] += std::abs(x), sums[2] += std::abs(std::abs(x) - typical);
      weighted += x * weight;
    });
  }

  bool matches(const Fingerprint& other, Match match, double noise) const {
    // Rounding mostly averages out over the elements, but that of a shared factor does not.
    const auto near = [&](double a, double b) {
      return std::abs(a - b) <= noise * norm + 4 * unit_roundoff(type.dtype) * sums[1];
    };
    return type.shape.elements() == other.type.shape.elements() && near(norm, other.norm) &&
           std::ranges::equal(sums, other.sums, near) &&
           (match != Match::in_order || (type == other.type && near(weighted, other.weighted)));
  }
};
using Fingerprints = std::map<Value, Fingerprint>;

/// Seed 0 perturbs nothing.
Result<std::vector<Tensor>> run(const Graph& graph, const Feeds& feeds, uint64_t seed, Fingerprints* prints = nullptr) {
  Random random(seed);
  return run_graph(graph, feeds, [&](NodeId id, const TensorOperands& operands) -> Result<Tensors> {
    Tensors results = AX_TRY(run_op(graph.nodes[id].op, operands, graph.dialect, kLargestOp));
    if (seed != 0 && rounds(graph.nodes[id])) results[0] = jittered(results[0], random);
    for (uint32_t i = 0; prints != nullptr && i < results.size(); ++i) prints->try_emplace({id, i}, results[i]);
    for (size_t i = 0; prints != nullptr && i < operands.size(); ++i) {
      if (const Value input = graph.nodes[id].inputs[i]; is<Input>(graph.producer(input).op))
        prints->try_emplace(input, *operands[i]);
    }
    return results;
  });
}

/// One graph's outputs on one input, and how far they have been seen to move.
class Spread {
 public:
  static Result<Spread> of(const Graph& graph, const Feeds& feeds) {
    return Spread(graph, feeds, AX_TRY(run(graph, feeds, 0)));
  }

  const Tensor& output(size_t claim) const { return outputs_[claim]; }
  double noise(size_t claim) const { return noise_[claim]; }

  void measure(uint64_t seed) {
    const Result<std::vector<Tensor>> again = run(*graph_, *feeds_, seed);
    for (size_t claim = 0; claim < outputs_.size(); ++claim) {
      for (int64_t i = 0, count = outputs_[claim].size(); i < count; ++i) {
        const double plain = outputs_[claim].at(i).real;
        const double moved = again ? std::abs((*again)[claim].at(i).real - plain) : NAN;
        if (std::isfinite(plain)) noise_[claim] = std::max(noise_[claim], std::isnan(moved) ? INFINITY : moved);
      }
    }
  }

 private:
  Spread(const Graph& graph, const Feeds& feeds, std::vector<Tensor> outputs)
      : graph_(&graph), feeds_(&feeds), outputs_(std::move(outputs)), noise_(outputs_.size()) {}

  const Graph* graph_;
  const Feeds* feeds_;
  std::vector<Tensor> outputs_;
  std::vector<double> noise_;
};

/// The element at which two outputs are furthest apart, beyond the tolerance.
struct Gap {
  int64_t element = 0;
  double size = 0;
  double magnitude = 0;

  Gap(const Tensor& before, const Tensor& after, const Tolerance& tolerance, std::vector<bool>& compared) {
    compared.resize(before.size());
    for (int64_t i = 0; i < std::ssize(compared); ++i) {
      const Number x = before.at(i);
      const Number y = after.at(i);
      compared[i] = compared[i] || std::isfinite(x.real) || x.real == y.real;
      if (!std::isfinite(x.real)) continue;
      magnitude = std::max(magnitude, std::abs(x.real));
      const double apart =
          std::isnan(y.real) ? INFINITY : std::max<double>(std::abs(x.real - y.real), x.whole != y.whole);
      const double excess = apart - tolerance.absolute - tolerance.relative * std::abs(x.real);
      if (excess > size) element = i, size = excess;
    }
  }
};

class Comparison {
 public:
  Comparison(const Pair& pair, const VerifyOptions& options) : pair_(pair), options_(options) {}

  Result<Verification> run_all(std::span<const Binding> samples) {
    using enum InputStyle;
    const auto [before, after] = pair_.narrowed();
    for (const Binding& sizes : samples) {
      Result<Graph> first = bind_symbols(before, sizes);
      if (!first) continue;
      const Graph second = AX_TRY(bind_symbols(after, sizes));
      before_ = fold_constants(*first).value_or(*first);
      after_ = second;
      const InputSampler sampler(before_, after_, sizes);
      compared_.assign(pair_.claims.size(), {});
      const auto styles = trials_ == 0 ? std::vector{ordinary, positive, large, tiny, ordinary} : std::vector{ordinary};
      for (size_t trial = 0; trial < styles.size() || (!doubt_.empty() && trial < 3 * styles.size()); ++trial) {
        const Feeds feeds = AX_TRY(sampler.draw(trial < styles.size() ? styles[trial] : ordinary, trial));
        if (std::optional<Verification> found = AX_TRY(compare_on(sizes, feeds))) return std::move(*found);
      }
      if (std::ranges::contains(compared_ | std::views::join, false) && doubt_.empty())
        doubt_ = "on every input tried, part of an output is not finite";
    }
    if (trials_ == 0) return invalid("no input that was tried is valid for the first graph");
    if (!doubt_.empty()) return invalid("{}", doubt_);
    return Verification{
        Verdict::tested, Method::numeric, Difference::none,
        fmt::format("no difference on {} inputs beyond {}, which was {:.2g} of an output's magnitude", trials_,
                    options_.tolerance.absolute + options_.tolerance.relative > 0
                        ? "the tolerance and the effect of rounding"
                        : "the effect of rounding",
                    bound_)};
  }

 private:
  Result<std::optional<Verification>> compare_on(const Binding& sizes, const Feeds& feeds) {
    Result<Spread> first = Spread::of(before_, feeds);
    if (!first)
      return first.error().unmodelled ? Result<std::optional<Verification>>(std::unexpected(first.error()))
                                      : std::nullopt;
    Spread second = AX_TRY(Spread::of(after_, feeds));
    ++trials_;
    int runs = 0;
    for (size_t claim = 0; claim < pair_.claims.size(); ++claim) {
      const Tensor& output = first->output(claim);
      if (!output.type().is_modelled() || output.type() != second.output(claim).type())
        return unmodelled("an output's type is not modelled, or may differ");
      const Gap gap(output, second.output(claim), options_.tolerance, compared_[claim]);
      const double floor = kJitter * unit_roundoff(output.dtype()) * gap.magnitude;
      const auto noise = [&](bool both) {
        return kNoiseMargin * (floor + first->noise(claim) + (both ? second.noise(claim) : 0));
      };
      // Only the first graph's noise excuses a gap, since the second may have lost precision.
      for (; gap.size > noise(false) && runs < kConfirmingRuns; ++runs) {
        first->measure(2 * runs + 1);
        second.measure(2 * runs + 2);
      }
      if (gap.size > 2 * noise(true))
        return witnessed(sizes, feeds, claim, gap, output, second.output(claim), noise(true));
      // Noise on this scale comes from a step that flipped, such as a quantization, and could hide anything.
      const bool is_loose = gap.size > std::sqrt(unit_roundoff(output.dtype())) * gap.magnitude;
      if (gap.size > noise(false) || is_loose) {
        doubt_ = fmt::format("{} differs by {:.2g} of its magnitude, which rounding may or may not explain",
                             output_name(pair_.before, pair_.claims[claim].before), gap.size / gap.magnitude);
      }
      if (gap.magnitude > 0) bound_ = std::max(bound_, noise(false) / gap.magnitude);
    }
    return std::nullopt;
  }

  Verification witnessed(const Binding& sizes, const Feeds& feeds, size_t claim, const Gap& gap, const Tensor& before,
                         const Tensor& after, double noise) const {
    Verification found =
        shown_by(pair_.before,
                 {sizes, feeds, pair_.claims[claim].before, gap.element, before.at(gap.element), after.at(gap.element)},
                 before.type());
    if (!options_.locate) return found;
    Fingerprints old_prints;
    Fingerprints new_prints;
    std::ignore = run(before_, feeds, 0, &old_prints);
    std::ignore = run(after_, feeds, 0, &new_prints);
    const double relative_noise = std::clamp(4 * noise / gap.magnitude, 1e-5, 1e-2);
    const auto has_counterpart = [&](Value value, Match match) {
      const auto print = new_prints.find(value);
      return print == new_prints.end() ||
             std::ranges::any_of(old_prints | std::views::values, [&](const Fingerprint& old_print) {
               return print->second.matches(old_print, match, relative_noise);
             });
    };
    found.node = first_wrong_node(after_, after_.outputs[claim].value, has_counterpart, Difference::values);
    return found;
  }

  const Pair& pair_;
  const VerifyOptions& options_;
  Graph before_;
  Graph after_;
  std::vector<std::vector<bool>> compared_;  // by claim and element, at the current sizes
  size_t trials_ = 0;
  double bound_ = 0;
  std::string doubt_;
};

}  // namespace

Verification compare_perturbed(const Pair& pair, std::span<const Binding> samples, const VerifyOptions& options) {
  const auto [before, after] = pair.narrowed();
  for (const Graph* graph : {&after, &before}) {
    const std::optional<NodeId> opaque = live_opaque_node(*graph);
    if (!opaque) continue;
    const std::string& type = graph->nodes[*opaque].as<Opaque>()->type;
    return {.method = Method::numeric,
            .reason = fmt::format("there is no proof, and {} is not modelled, so the graphs cannot be run", type),
            .blocker = type};
  }
  Result<Verification> verification = Comparison(pair, options).run_all(samples);
  return verification ? std::move(*verification)
                      : Verification{.method = Method::numeric, .reason = verification.error().message};
}

}  // namespace axcheck
