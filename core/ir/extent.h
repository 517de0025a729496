#pragma once

#include <algorithm>
#include <cassert>
#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace axcheck {

/// No tensor has more elements than this, so sums of byte counts cannot overflow.
inline constexpr int64_t kMaxElements = int64_t{1} << 44;

struct Polynomial;
class Binding;

/// The length of an axis: an integer, or a polynomial in symbols and in the lengths of slices of symbolic axes.
/// One word wide. Integers are held inline and saturate, so that an overflow shows up as a size that is too large.
class Extent {
 public:
  static constexpr int64_t kLimit = int64_t{1} << 61;

  Extent(int64_t value = 0) : bits_(std::clamp(value, -kLimit, kLimit) * 2) {}
  static Extent symbol(std::string_view name);
  /// How many elements `start:end:step` takes from an axis of extent `whole`, under ONNX's clamping rules.
  static Extent sliced(const Extent& whole, int64_t start, int64_t end, int64_t step);

  Extent(const Extent& other) : bits_(other.bits_) {
    if (!is_static()) retain();
  }
  Extent(Extent&& other) noexcept : bits_(std::exchange(other.bits_, 0)) {}
  Extent& operator=(Extent other) noexcept {
    std::swap(bits_, other.bits_);
    return *this;
  }
  ~Extent() {
    if (!is_static()) release();
  }

  bool is_static() const { return (bits_ & 1) == 0; }
  int64_t value() const {
    assert(is_static());
    return bits_ >> 1;
  }
  /// The name, if this is a single symbol.
  std::optional<std::string_view> name() const;
  /// The number of symbols and slices in the expression, counting repeats.
  size_t complexity() const;
  void for_each_symbol(const std::function<void(const std::string&)>& visit) const;

  /// A coefficient times a product of symbols and sliced lengths.
  struct Monomial {
    int64_t coefficient;
    std::vector<Extent> factors;
  };
  std::vector<Monomial> monomials() const;

  /// Replaces the symbols that `binding` has.
  Extent substitute(const Binding& binding) const;
  /// The value with symbols taken from `binding`, and `otherwise` for those that it lacks.
  int64_t evaluate(const Binding& binding, int64_t otherwise) const {
    return is_static() ? value() : evaluate_symbolic(binding, otherwise);
  }

  friend Extent operator+(const Extent& a, const Extent& b) {
    return both_static(a, b) ? Extent(a.value() + b.value()) : add_symbolic(a, b);
  }
  friend Extent operator*(const Extent& a, const Extent& b) {
    return both_static(a, b) ? Extent(saturating_product(a.value(), b.value())) : multiply_symbolic(a, b);
  }
  friend Extent operator-(const Extent& a, const Extent& b) { return a + b * -1; }
  /// The quotient, if the division is exact whatever the symbols are.
  friend std::optional<Extent> divide(const Extent& a, const Extent& b) {
    if (!both_static(a, b)) return divide_symbolic(a, b);
    if (b.value() == 0 || a.value() % b.value() != 0) return std::nullopt;
    return a.value() / b.value();
  }

  /// Equal whatever the symbols are. Unequal extents may still coincide at some sizes.
  friend bool operator==(const Extent& a, const Extent& b) {
    return a.bits_ == b.bits_ || ((a.bits_ & b.bits_ & 1) != 0 && compare_symbolic(a, b) == 0);
  }
  /// A total order that agrees with the numbers when the symbols are large.
  friend std::strong_ordering operator<=>(const Extent& a, const Extent& b) {
    return both_static(a, b) ? a.bits_ <=> b.bits_ : compare_symbolic(a, b);
  }

  friend size_t hash_value(const Extent& extent) { return extent.is_static() ? extent.bits_ : extent.hash_symbolic(); }
  friend std::string format_as(const Extent& extent);

  static int64_t saturating_product(int64_t a, int64_t b) {
    return static_cast<int64_t>(std::clamp<__int128>(static_cast<__int128>(a) * b, -kLimit, kLimit));
  }

 private:
  friend struct Polynomial;

  static bool both_static(const Extent& a, const Extent& b) { return ((a.bits_ | b.bits_) & 1) == 0; }
  static Extent add_symbolic(const Extent& a, const Extent& b);
  static Extent multiply_symbolic(const Extent& a, const Extent& b);
  static std::optional<Extent> divide_symbolic(const Extent& a, const Extent& b);
  static std::strong_ordering compare_symbolic(const Extent& a, const Extent& b);
  int64_t evaluate_symbolic(const Binding& binding, int64_t otherwise) const;
  size_t hash_symbolic() const;
  const Polynomial& polynomial() const;
  void retain() const;
  void release() const;

  int64_t bits_;  // twice the integer, or the address of a Polynomial plus one
};

/// Values for symbols.
class Binding {
 public:
  using Entry = std::pair<std::string, Extent>;

  const Extent* find(std::string_view symbol) const;
  void set(std::string_view symbol, Extent value);
  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  bool operator==(const Binding&) const = default;

 private:
  std::vector<Entry> entries_;  // sorted by symbol
};

/// Symbols that stand for extents which the source left unnamed start with this character.
inline constexpr char kUnnamed = '?';

}  // namespace axcheck
