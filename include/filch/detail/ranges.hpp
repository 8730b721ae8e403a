// Which ranges the algorithms take, and how they reach an element by its number.
#pragma once

#include <concepts>
#include <cstdint>
#include <iterator>
#include <memory>
#include <ranges>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace filch::detail {

template <class Range>
concept finite_forward_range =
    std::ranges::forward_range<Range> &&
    !std::same_as<std::ranges::sentinel_t<Range>, std::unreachable_sentinel_t>;

// Threads may write neighbouring elements at once only if each is an object of its own, which
// those of std::vector<bool> are not.
template <class Iterator>
concept iterator_to_separate_objects = std::random_access_iterator<Iterator> &&
                                       std::is_lvalue_reference_v<std::iter_reference_t<Iterator>>;

template <class Iterator, class Value>
concept output_for =
    iterator_to_separate_objects<Iterator> && std::indirectly_writable<Iterator, Value>;

// Whether a `Reference` stands in for a `Value` that it may share with its neighbours. The tuples
// of a zip do so only if one of their members does.
template <class Reference, class Value>
inline constexpr bool is_proxy =
    !std::is_reference_v<Reference> && !std::same_as<std::remove_cv_t<Reference>, Value>;

template <template <class...> class Tuple, class... References, class... Values>
  requires(sizeof...(References) == sizeof...(Values) &&
           std::tuple_size<Tuple<Values...>>::value == sizeof...(Values))
inline constexpr bool is_proxy<Tuple<References...>, Tuple<Values...>> =
    std::disjunction_v<std::bool_constant<is_proxy<References, Values>>...>;

template <class Range>
concept range_without_proxies =
    !is_proxy<std::ranges::range_reference_t<Range>, std::ranges::range_value_t<Range>>;

// Predicates see an lvalue, so that one which takes its argument by value consumes nothing.
template <class Predicate, class Range>
concept element_predicate = std::predicate<Predicate&, std::ranges::range_reference_t<Range>&>;

// Two ways to number elements. Loops copy them, so that they stay in registers.
template <std::random_access_iterator Iterator>
struct by_offset {
  Iterator position(std::uint64_t i) const {
    return first + static_cast<std::iter_difference_t<Iterator>>(i);
  }
  decltype(auto) operator[](std::uint64_t i) const { return *position(i); }

  // A hint that element i, which must exist, will soon be written.
  void prefetch([[maybe_unused]] std::uint64_t i) const {
#if defined(__GNUC__) || defined(__clang__)
    if constexpr (std::contiguous_iterator<Iterator>)
      __builtin_prefetch(std::to_address(position(i)), 1);
#endif
  }

  Iterator first;
};

template <class Iterator>
struct by_table {
  Iterator position(std::uint64_t i) const { return table[i]; }
  decltype(auto) operator[](std::uint64_t i) const { return *table[i]; }

  const Iterator* table;
};

// A range without random access is walked once, on the caller, to list its iterators.
template <class Range>
class numbered {
  using iterator = std::ranges::iterator_t<Range>;

 public:
  explicit numbered(Range& range) : table_(1, std::ranges::begin(range)) {
    const auto end = std::ranges::end(range);
    while (table_.back() != end) table_.push_back(std::ranges::next(table_.back()));
  }

  [[nodiscard]] std::uint64_t size() const noexcept { return table_.size() - 1; }
  [[nodiscard]] by_table<iterator> elements() const { return {table_.data()}; }

 private:
  std::vector<iterator> table_;
};

template <std::ranges::random_access_range Range>
class numbered<Range> {
  using iterator = std::ranges::iterator_t<Range>;

 public:
  explicit numbered(Range& range)
      : first_(std::ranges::begin(range)),
        size_(static_cast<std::uint64_t>(std::ranges::distance(range))) {}

  [[nodiscard]] std::uint64_t size() const noexcept { return size_; }
  [[nodiscard]] by_offset<iterator> elements() const { return {first_}; }

 private:
  iterator first_;
  std::uint64_t size_;
};

}  // namespace filch::detail
