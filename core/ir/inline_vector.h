#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <utility>

namespace axcheck {

/// A vector that holds `kInline` items without allocating, and more only if it `kGrows`.
///
/// Checking a case is mostly copying shapes and short lists. Here that is one move of a fixed size, and a fixed vector
/// of plain items is itself plain, which no library's vector offers before C++26.
template <class T, size_t kInline, bool kGrows>
class InlineVector {
  static constexpr bool kHasPlainItems = std::is_trivially_copyable_v<T>;
  static constexpr bool kIsPlain = kHasPlainItems && !kGrows;

 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  InlineVector() noexcept {}  // `= default` would let `{}` zero the unused room
  explicit InlineVector(size_t count) { resize(count); }
  InlineVector(size_t count, const T& item) { resize(count, item); }
  template <std::input_iterator Iterator>
  InlineVector(Iterator first, Iterator last) {
    for (; first != last; ++first) emplace_back(*first);
  }
  InlineVector(std::initializer_list<T> items) : InlineVector(items.begin(), items.end()) {}

  InlineVector(const InlineVector&)
    requires kIsPlain
  = default;
  InlineVector(InlineVector&&) noexcept
    requires kIsPlain
  = default;
  InlineVector& operator=(const InlineVector&)
    requires kIsPlain
  = default;
  InlineVector& operator=(InlineVector&&) noexcept
    requires kIsPlain
  = default;
  ~InlineVector()
    requires kIsPlain
  = default;

  InlineVector(const InlineVector& other) { copy(other); }
  InlineVector(InlineVector&& other) noexcept { take(other); }
  InlineVector& operator=(const InlineVector& other) {
    if (this != &other) clear(), copy(other);
    return *this;
  }
  InlineVector& operator=(InlineVector&& other) noexcept {
    if (this != &other) release(), take(other);
    return *this;
  }
  ~InlineVector() { release(); }

  T* data() {
    if constexpr (kGrows) return heap_.items != nullptr ? heap_.items : room();
    return room();
  }
  const T* data() const { return const_cast<InlineVector*>(this)->data(); }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  static size_t max_size() { return kGrows ? UINT32_MAX : kInline; }
  size_t capacity() const {
    if constexpr (kGrows) return heap_.capacity;
    return kInline;
  }

  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  auto rbegin() const { return std::reverse_iterator(end()); }
  auto rend() const { return std::reverse_iterator(begin()); }
  T& operator[](size_t index) { return assert(index < size_), data()[index]; }
  const T& operator[](size_t index) const { return assert(index < size_), data()[index]; }
  T& front() { return (*this)[0]; }
  T& back() { return (*this)[size_ - 1]; }
  const T& front() const { return (*this)[0]; }
  const T& back() const { return (*this)[size_ - 1]; }

  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    if (size_ == capacity()) [[unlikely]]
      return grow_with(T(std::forward<Arguments>(arguments)...));
    T* item = ::new (static_cast<void*>(end())) T(std::forward<Arguments>(arguments)...);
    ++size_;
    return *item;
  }
  void push_back(const T& item) { emplace_back(item); }
  void push_back(T&& item) { emplace_back(std::move(item)); }
  void pop_back() { truncate(size_ - 1); }
  void clear() { truncate(0); }

  void reserve(size_t count) {
    if (count > capacity()) [[unlikely]]
      grow(count);
  }
  void resize(size_t count) {
    resize_with(count, [](T* first, T* last) { std::uninitialized_value_construct(first, last); });
  }
  void resize(size_t count, T item) {
    resize_with(count, [&](T* first, T* last) { std::uninitialized_fill(first, last, item); });
  }

  T* insert(const T* place, T item) {
    return insert_with(place, [&] { push_back(std::move(item)); });
  }
  T* insert(const T* place, size_t count, T item) {
    return insert_with(place, [&] { resize(size_ + count, item); });
  }
  T* insert(const T* place, std::initializer_list<T> items) { return insert(place, items.begin(), items.end()); }
  template <std::input_iterator Iterator>
  T* insert(const T* place, Iterator first, Iterator last) {
    return insert_with(place, [&] { std::copy(first, last, std::back_inserter(*this)); });
  }
  T* erase(const T* place) { return erase(place, place + 1); }
  T* erase(const T* first, const T* last) {
    T* gap = begin() + (first - begin());
    if (first != last) truncate(std::move(gap + (last - first), end(), gap) - begin());
    return gap;
  }

  friend bool operator==(const InlineVector& a, const InlineVector& b) {
    if (a.size_ != b.size_) return false;
    for (const T *x = a.begin(), *y = b.begin(); x != a.end(); ++x, ++y) {
      if (!(*x == *y)) return false;
    }
    return true;
  }
  friend auto operator<=>(const InlineVector& a, const InlineVector& b)
    requires std::three_way_comparable<T>
  {
    return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  struct Heap {
    T* items = nullptr;
    size_t capacity = kInline;
  };
  struct NoHeap {};

  T* room() { return reinterpret_cast<T*>(room_); }

  void truncate(size_t count) {
    assert(count <= size_);
    std::destroy(begin() + count, end());
    size_ = count;
  }

  void resize_with(size_t count, const auto& construct) {
    if (count <= size_) return truncate(count);
    reserve(count);
    construct(end(), begin() + count);
    size_ = count;
  }

  T* insert_with(const T* place, const auto& append) {
    const size_t index = place - begin();
    const size_t old_size = size_;
    assert(index <= old_size);
    append();
    std::rotate(begin() + index, begin() + old_size, end());
    return begin() + index;
  }

  void release() {
    clear();
    if constexpr (kGrows) {
      if (heap_.items != nullptr) std::allocator<T>().deallocate(heap_.items, heap_.capacity);
      heap_ = {};
    }
  }

  /// Both of these fill a vector that is empty.
  void copy(const InlineVector& other) {
    reserve(other.size_);
    if (kHasPlainItems && sizeof(room_) <= 128 && other.size_ <= kInline) {
      std::memcpy(static_cast<void*>(data()), static_cast<const void*>(other.data()), sizeof(room_));
    } else {
      std::uninitialized_copy(other.begin(), other.end(), begin());
    }
    size_ = other.size_;
  }
  void take(InlineVector& other) {
    if constexpr (kGrows) {
      if (other.heap_.items != nullptr) {
        heap_ = std::exchange(other.heap_, {});
        size_ = std::exchange(other.size_, 0);
        return;
      }
    }
    if constexpr (kHasPlainItems && sizeof(room_) <= 128) {
      std::memcpy(room_, other.room_, sizeof(room_));
    } else {
      std::uninitialized_move(other.begin(), other.end(), room());
    }
    size_ = other.size_;
    other.clear();
  }

  [[gnu::noinline]] T& grow_with(T item) {
    grow(size_ + 1);
    return *::new (static_cast<void*>(begin() + size_++)) T(std::move(item));
  }

  [[gnu::noinline]] void grow([[maybe_unused]] size_t least) {
    if constexpr (kGrows) {
      const size_t capacity = std::max(least, 2 * heap_.capacity);
      const Heap larger{std::allocator<T>().allocate(capacity), capacity};
      std::uninitialized_move(begin(), end(), larger.items);
      const size_t size = size_;
      release();
      heap_ = larger;
      size_ = size;
    } else {
      throw std::length_error("a list is longer than its limit");
    }
  }

  [[no_unique_address]] std::conditional_t<kGrows, Heap, NoHeap> heap_;
  uint32_t size_ = 0;
  alignas(T) std::byte room_[kInline * sizeof(T)];  // NOLINT(bugprone-sizeof-expression): the items may be pointers
};

template <class T, size_t kMost>
using FixedVector = InlineVector<T, kMost, false>;
template <class T, size_t kUsual>
using SmallVector = InlineVector<T, kUsual, true>;

}  // namespace axcheck
