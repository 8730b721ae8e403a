// The functions on which libstdc++ builds all of its parallel algorithms. Their names and arguments
// are its own. An `Index` is an integer or a random-access iterator.
#pragma once

#include <pstl/execution_impl.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <variant>

#include "primitives.hpp"

// Each function is told the policy and, since GCC 14, the back end that it was meant for.
#if _GLIBCXX_RELEASE >= 14
#define FILCH_POLICY __pstl::__internal::__par_backend_tag, const Policy&
#else
#define FILCH_POLICY const Policy&
#endif

namespace filch::detail::standard {

// Merges and partial sorts of fewer items than this are not divided.
inline constexpr offset least_to_divide = 2048;

template <class Index>
Index advanced(Index first, offset count) {
  return static_cast<Index>(first + static_cast<decltype(first - first)>(count));
}

// Leaves in each piece the combination of `carry` and all earlier totals, and returns that of all.
template <class T, class Combine>
T accumulate_before(std::vector<piece<T>>& pieces, T carry, Combine& combine) {
  for (piece<T>& each : pieces) {
    T next = combine(carry, *each.total);
    *each.total = std::exchange(carry, std::move(next));
  }
  return carry;
}

template <class T, class Body>
void each_piece(std::vector<piece<T>>& pieces, Body body) {
  standard::each_slice(static_cast<offset>(pieces.size()), [&](offset begin, offset end) {
    std::for_each(pieces.begin() + begin, pieces.begin() + end, body);
  });
}

// Puts the least `wanted` items of a range at its front, in order.
template <class Iterator, class Less, class Leaf>
void sort_front(Iterator first, Iterator last, offset wanted, Less& less, Leaf& leaf) {
  const offset size = last - first;
  if (size < least_to_divide) return leaf(first, last, less);
  const Iterator middle = standard::advanced(first, size / 2);
  standard::both([&] { standard::sort_front(first, middle, wanted, less, leaf); },
                 [&] { standard::sort_front(middle, last, wanted, less, leaf); });
  const Iterator left_end = standard::advanced(first, std::min(wanted, size / 2));
  const Iterator right_end = standard::advanced(middle, std::min(wanted, size - size / 2));
  const Iterator end = right_end - middle <= middle - left_end
                           ? std::swap_ranges(middle, right_end, left_end)
                           : std::rotate(left_end, middle, right_end);
  std::inplace_merge(first, left_end, end, less);
}

// It searches before it forks, since a leaf may move from its inputs.
template <class Left, class Right, class Output, class Less, class Leaf>
void merge_into(Left left, Left left_end, Right right, Right right_end, Output out, Less& less,
                Leaf& leaf) {
  const offset lefts = left_end - left, rights = right_end - right;
  if (lefts + rights < least_to_divide) {
    return static_cast<void>(leaf(left, left_end, right, right_end, out, less));
  }
  Left left_cut = standard::advanced(left, lefts / 2);
  Right right_cut = standard::advanced(right, rights / 2);
  if (lefts >= rights) {
    right_cut = std::lower_bound(right, right_end, *left_cut, less);
  } else {
    left_cut = std::upper_bound(left, left_end, *right_cut, less);
  }
  const Output rest = standard::advanced(out, (left_cut - left) + (right_cut - right));
  standard::both(
      [&] { standard::merge_into(left, left_cut, right, right_cut, out, less, leaf); },
      [&] { standard::merge_into(left_cut, left_end, right_cut, right_end, rest, less, leaf); });
}

// NOLINTBEGIN(bugprone-reserved-identifier)

// Memory for `size` items, none of which is constructed.
template <class T>
class __buffer {
 public:
  explicit __buffer(std::size_t size) : size_(size), items_(std::allocator<T>().allocate(size)) {}
  ~__buffer() { std::allocator<T>().deallocate(items_, size_); }
  __buffer(const __buffer&) = delete;
  __buffer& operator=(const __buffer&) = delete;

  explicit operator bool() const { return true; }
  T* get() const { return items_; }

 private:
  std::size_t size_;
  T* items_;
};

// A hint, which no result depends on.
inline void __cancel_execution() {}

template <class Policy, class Left, class Right>
void __parallel_invoke(FILCH_POLICY, Left&& left, Right&& right) {
  standard::both([&] { left(); }, [&] { right(); });
}

template <class Policy, class Index, class Body>
void __parallel_for(FILCH_POLICY, Index first, Index last, Body body) {
  standard::each_slice(last - first, [&](offset begin, offset end) {
    body(standard::advanced(first, begin), standard::advanced(first, end));
  });
}

// The partitions move items when they combine, so the pieces are few and are combined as a tree.
template <class Policy, class T, class Index, class Body, class Combine>
T __parallel_reduce(FILCH_POLICY, Index first, Index last, const T& identity, const Body& body,
                    const Combine& combine) {
  const auto total = [&](offset begin, offset end) -> T {
    return body(standard::advanced(first, begin), standard::advanced(first, end), identity);
  };
  auto pieces = standard::total_slices<T>(last - first, total, /*most_per_thread=*/16);
  for (std::size_t step = 1; step < pieces.size(); step *= 2) {
    for (std::size_t i = 0; i + step < pieces.size(); i += 2 * step) {
      *pieces[i].total = combine(*pieces[i].total, *pieces[i + step].total);
    }
  }
  return pieces.empty() ? identity : *pieces.front().total;
}

// There is no identity, and an item need not convert to `T`. So a total starts from two items
// combined, and that of a single item is the item.
template <class Policy, class Index, class Item, class T, class Combine, class Reduce>
T __parallel_transform_reduce(FILCH_POLICY, Index first, Index last, Item item, T initial,
                              Combine combine, Reduce reduce) {
  using either = std::variant<std::decay_t<decltype(item(first))>, T>;
  const auto at = [&](offset count) { return standard::advanced(first, count); };
  const auto total = [&](offset begin, offset end) {
    Item own = item;  // a function object may have scratch state
    if (end - begin == 1) return either(std::in_place_index<0>, own(at(begin)));
    auto two = static_cast<T>(Combine(combine)(own(at(begin)), own(at(begin + 1))));
    return either(std::in_place_index<1>, reduce(at(begin + 2), at(end), std::move(two)));
  };
  for (auto& each : standard::total_pieces<!std::is_integral_v<T>, either>(last - first, total)) {
    std::visit([&](auto& next) { initial = combine(initial, std::move(next)); }, *each.total);
  }
  return initial;
}

// Every piece is reduced, and later scanned with what came before it. `apex` gets the whole.
template <class Policy, class Index, class T, class Reduce, class Combine, class Scan, class Apex>
void __parallel_strict_scan(FILCH_POLICY, Index size, T initial, Reduce reduce, Combine combine,
                            Scan scan, Apex apex) {
  auto pieces = standard::total_pieces<std::is_floating_point_v<T>, T>(
      size,
      [&](offset begin, offset end) -> T { return reduce(Index(begin), Index(end - begin)); });
  apex(standard::accumulate_before(pieces, std::move(initial), combine));
  standard::each_piece(pieces, [&](piece<T>& each) {
    scan(Index(each.begin), Index(each.end - each.begin), *each.total);
  });
}

// A piece of integers whose predecessors are done is scanned at once. So one thread makes one pass.
template <class Policy, class Index, class Item, class T, class Combine, class Reduce, class Scan>
T __parallel_transform_scan(FILCH_POLICY, Index size, Item item, T carry, Combine combine,
                            Reduce reduce, Scan scan) {
  constexpr bool is_exact = std::is_integral_v<T>;
  std::atomic<offset> scanned{0};  // it releases `carry`
  auto pieces = standard::total_pieces<!is_exact, T>(size, [&](offset begin, offset end) -> T {
    if (!is_exact || scanned.load(std::memory_order_acquire) != begin) {
      return reduce(Index(begin + 1), Index(end), T(Item(item)(Index(begin))));
    }
    const T reached = carry = scan(Index(begin), Index(end), carry);
    scanned.store(end, std::memory_order_release);
    return reached;
  });
  const auto is_scanned = [&](piece<T>& each) { return each.begin < scanned.load(); };
  pieces.erase(pieces.begin(), std::partition_point(pieces.begin(), pieces.end(), is_scanned));
  T whole = standard::accumulate_before(pieces, std::move(carry), combine);
  standard::each_piece(
      pieces, [&](piece<T>& each) { scan(Index(each.begin), Index(each.end), *each.total); });
  return whole;
}

// For the partial sorts, and for what sorts.hpp does not take. A leaf may also fill its range.
template <class Policy, class Iterator, class Less, class Leaf>
void __parallel_stable_sort(FILCH_POLICY, Iterator first, Iterator last, Less less, Leaf leaf,
                            std::size_t wanted = 0) {
  standard::sort_front(first, last, wanted != 0 ? static_cast<offset>(wanted) : last - first, less,
                       leaf);
}

template <class Policy, class Left, class Right, class Output, class Less, class Leaf>
void __parallel_merge(FILCH_POLICY, Left left, Left left_end, Right right, Right right_end,
                      Output out, Less less, Leaf leaf) {
  standard::merge_into(left, left_end, right, right_end, out, less, leaf);
}

}  // namespace filch::detail::standard

namespace __pstl {
namespace __par_backend = filch::detail::standard;
}

// NOLINTEND(bugprone-reserved-identifier)

#undef FILCH_POLICY
