// What the back end needs of filch. It goes through the C interface, and so serves C++17 too.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <exception>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "filch/filch.h"

namespace filch::detail::standard {

using offset = std::int64_t;

// A parallel algorithm may throw `bad_alloc`. Any other exception ends the program.
template <class Body, class... Args>
filch_status call(void* body, Args... args) noexcept {
#if __cpp_exceptions
  try {
    (*static_cast<Body*>(body))(args...);
  } catch (const std::bad_alloc&) {
    return FILCH_ERROR_OUT_OF_MEMORY;
  }
#else
  (*static_cast<Body*>(body))(args...);
#endif
  return FILCH_OK;
}

inline void check(filch_status status) {
  if (status == FILCH_ERROR_OUT_OF_MEMORY) std::__throw_bad_alloc();
  if (status != FILCH_OK) std::terminate();
}

// These two keep frames of their own, by which a recording knows a standard algorithm.

template <class Left, class Right>
[[gnu::noinline]] void both(Left left, Right right) {
  standard::check(filch_join(&call<Left>, &left, &call<Right>, &right));
}

// Calls `body(begin, end)` on slices of [0, size), which are cut at multiples of `grain`.
template <class Body>
[[gnu::noinline]] void each_slice(offset size, Body body, offset grain = 1) {
  const filch_loop_options options{sizeof options, nullptr, FILCH_SCHEDULE_ADAPTIVE, grain, 0};
  standard::check(filch_parallel_for_slices(0, size, &call<Body, offset, offset>, &body, &options));
}

template <class T>
struct piece {
  // Not an assignment, which a user's type may lack.
  void set(offset first, offset last, T&& value) {
    begin = first;
    end = last;
    total.emplace(std::move(value));
  }

  offset begin = 0, end = 0;
  std::optional<T> total;
};

// These two cut [0, size) into pieces, and return them in order, each with `total(begin, end)`.

// The pieces are the slices of a loop, so they are few where items are cheap. Each has a place of
// its own, by where it begins, and so takes no lock.
template <class T, class Total>
std::vector<piece<T>> total_slices(offset size, Total total, offset most_per_thread = 32) {
  filch_pool* pool = nullptr;
  standard::check(filch_default_pool(&pool));
  const offset grain = size / (most_per_thread * static_cast<offset>(filch_pool_size(pool))) + 1;
  std::vector<piece<T>> pieces(static_cast<std::size_t>((size + grain - 1) / grain));
  const auto fill = [&](offset begin, offset end) {
    pieces.begin()[begin / grain].set(begin, end, total(begin, end));
  };
  standard::each_slice(size, fill, grain);
  std::size_t used = 0;
  for (piece<T>& each : pieces) {
    if (!each.total) continue;
    piece<T>& place = pieces[used++];
    if (&place != &each) place.set(each.begin, each.end, std::move(*each.total));
  }
  while (pieces.size() != used) pieces.pop_back();
  return pieces;
}

// The pieces depend on the size alone, so a result that depends on grouping repeats.
template <class T, class Total>
std::vector<piece<T>> total_blocks(offset size, Total total) {
  const offset block = std::max<offset>(std::lround(std::sqrt(size) / 2), 1);
  std::vector<piece<T>> pieces(static_cast<std::size_t>((size + block - 1) / block));
  const auto fill = [&](offset begin, offset end) {
    for (auto next = pieces.begin() + begin / block; begin < end; begin = next++->end) {
      const offset last = std::min(begin + block, end);
      next->set(begin, last, total(begin, last));
    }
  };
  standard::each_slice(size, fill, block);
  return pieces;
}

template <bool depends_on_grouping, class T, class Total>
std::vector<piece<T>> total_pieces(offset size, Total total) {
  if constexpr (depends_on_grouping) {
    return standard::total_blocks<T>(size, total);
  } else {
    return standard::total_slices<T>(size, total);
  }
}

}  // namespace filch::detail::standard
