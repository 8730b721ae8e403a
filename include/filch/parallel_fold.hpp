// Loops that add to a running total, such as a histogram or a map.
//
// A thread adds each slice to the total that it has. Only a thread that takes over part of the
// range makes a new total, and totals are merged in the order of the range. So where the range is
// cut depends on the run: use `parallel_reduce` if rounding must repeat.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "filch/detail/loop.hpp"
#include "filch/detail/loop_faults.hpp"
#include "filch/detail/refusals.hpp"
#include "filch/detail/task.hpp"
#include "filch/detail/warnings.hpp"

namespace filch {

/// Adds the slice between two bounds of [Begin, End) to a `Total`.
template <class Add, class Total, class Begin, class End>
concept fold_body =
    std::invocable<Add&, Total&, std::common_type_t<Begin, End>, std::common_type_t<Begin, End>>;

namespace detail {

template <class Index, class Total, class Make, class Add, class Merge>
struct fold_loop : fold_spec {
  // A thief's total. It is made in place, so it never lies on a stack.
  struct thiefs_total {
    explicit thiefs_total(Make& make) : total(make()) {}
    Total total;
  };

  static const fold_loop& of(const loop_spec& spec) { return static_cast<const fold_loop&>(spec); }

  // Null stands for the caller's total.
  [[nodiscard]] Total& total_at(void* box) const {
    return box != nullptr ? static_cast<thiefs_total*>(box)->total : first_total;
  }

  static void run_units(const loop_spec& spec, std::uint64_t begin, std::uint64_t end, void* box) {
    refuse_coroutine<std::invoke_result_t<Add&, Total&, Index, Index>>();
    const fold_loop& self = of(spec);
    static_cast<void>(self.add(self.total_at(box), self.range[self.offset_of(begin)],
                               self.range[self.offset_of(end)]));
  }

  static void* make_total(const loop_spec& spec) { return &create<thiefs_total>(of(spec).make); }

  static void merge_totals(const loop_spec& spec, void* into, void* next) {
    const fold_loop& self = of(spec);
    self.merge(self.total_at(into), std::move(self.total_at(next)));
  }

  static void destroy_total(void* box) noexcept {
    detail::destroy(*static_cast<thiefs_total*>(box));
  }

  index_range<Index> range;
  Total& first_total;
  Make& make;
  Add& add;
  Merge& merge;
};

template <class Begin, class End, class Total, class Make, class Add, class Merge>
loop_report fold_range(Begin begin, End end, Total& total, Make& make, Add& add, Merge& merge,
                       const loop_options& options, source_line where) {
  static_assert(!std::is_same_v<std::invoke_result_t<Merge&, Total&, Total>, Total>,
                "filch: a fold's merge must add to its first argument, and not return a total");
  using index = std::common_type_t<Begin, End>;
  using typed = fold_loop<index, Total, Make, Add, Merge>;
  static constinit call_site site;
  static constexpr fold_spec::total_ops ops{&typed::make_total, &typed::merge_totals,
                                            &typed::destroy_total};

  const index_range<index> range(begin, end);
  if (range.refusal != nullptr) return {status::invalid_argument, range.refusal};
  typed spec{
      {{.run = &typed::run_units, .items = range.size, .is_fold = true, .where = where}, ops},
      range,
      total,
      make,
      add,
      merge};
  return detail::run_fold(spec, options, site);
}

// Braces deduce no type, and a temporary binds to no `Total&`. So this holds only if the first
// parameter is a `Total` by value, or const. A total that points to its data may be either.
template <class F, class Total, class... Rest>
concept takes_a_copy = !std::is_pointer_v<Total> && !requires(Total total) { *total; } &&
                       !requires { typename Total::element_type; } &&
                       requires(F& f) { f({std::declval<Total>()}, std::declval<Rest>()...); };

template <class Index, class Total, class Make, class Add, class Merge>
struct check_fold {
  static constexpr bool copies =
      takes_a_copy<Add, Total, Index, Index> || takes_a_copy<Merge, Total, Total>;
  static constexpr doubt value = first_doubt(
      {copies ? doubt::copied_total : doubt::none, check_shared<Make>::value,
       check_shared<Add, Total&, Index, Index>::value, check_shared<Merge, Total&, Total>::value,
       check_width<Total, Merge, std::invoke_result_t<Make&>>::value});
};

template <class Begin, class End, class Total, class Make, class Add, class Merge>
using fold_line = checked_line<check_fold<std::common_type_t<Begin, End>, Total, Make, Add, Merge>>;

FILCH_FAULT(bad_make,
            "a fold needs a callable that returns an empty total, as in [] { return 0L; }, and not "
            "the total itself");
FILCH_FAULT(bad_add,
            "a fold's body must take the total and the bounds of a slice, as in [&](auto& total, "
            "auto begin, auto end) { ... }");
FILCH_FAULT(bad_merge,
            "a fold's merge must take two totals, as in [](auto& into, auto&& next) { ... }");

// What `make()` returns. If it makes nothing, it was probably meant as the total.
template <class Make>
auto find_made() {
  if constexpr (requires { requires !std::is_void_v<std::invoke_result_t<Make&>>; }) {
    return std::type_identity<std::invoke_result_t<Make&>>();
  } else {
    return std::type_identity<std::decay_t<Make>>();
  }
}

template <class Make>
using made_by = typename decltype(find_made<Make>())::type;

template <class Begin, class End, class Total, class Make, class Add, class Merge>
auto find_fold_fault() {
  if constexpr (!integer<Begin> || !integer<End>) {
    return bad_bounds();
  } else if constexpr (!requires(Make& make) { Total(make()); }) {
    return bad_make();
  } else if constexpr (!fold_body<Add, Total, Begin, End>) {
    return bad_add();
  } else {
    return unless_callable<bad_merge, Merge, Total&, Total>();
  }
}

template <class... Types>
using fold_fault = decltype(find_fold_fault<Types...>());

}  // namespace detail

/// Returns the total of the range. `make()` returns an empty total, `add(total, first, last)` adds
/// a slice to one, and `merge(into, std::move(next))` adds one to the total that comes just before
/// it. Several threads call them at once, but never on the same total.
template <integer Begin, integer End, std::invocable Make,
          fold_body<std::invoke_result_t<Make&>, Begin, End> Add,
          std::invocable<std::invoke_result_t<Make&>&, std::invoke_result_t<Make&>> Merge>
[[nodiscard]] std::invoke_result_t<Make&> parallel_fold(
    Begin begin, End end, Make&& make, Add&& add, Merge&& merge, const loop_options& options = {},
    detail::fold_line<Begin, End, std::invoke_result_t<Make&>, Make, Add, Merge> where = {}) {
  std::invoke_result_t<Make&> total = make();
  detail::fold_range(begin, end, total, make, add, merge, options, where).throw_if_unfinished();
  return total;
}

/// The same, adding to a `total` that the caller has, and returning a status. Unless that is
/// `done`, `total` holds only some of the range.
template <integer Begin, integer End, class Total, std::invocable Make,
          fold_body<Total, Begin, End> Add, std::invocable<Total&, Total> Merge>
  requires detail::no_fault<detail::fold_fault<Begin, End, Total, Make, Add, Merge>>
[[nodiscard]] status try_parallel_fold(
    Begin begin, End end, Total& total, Make&& make, Add&& add, Merge&& merge,
    const loop_options& options = {},
    detail::fold_line<Begin, End, Total, Make, Add, Merge> where = {}) {
  return detail::fold_range(begin, end, total, make, add, merge, options, where).outcome;
}

// Wrong calls end here, and get one sentence from the compiler.

template <class Begin, class End, class Make, class Add, class Merge,
          class Why = detail::fold_fault<Begin, End, detail::made_by<Make>, Make, Add, Merge>>
detail::refused<Why, detail::made_by<Make>> parallel_fold(Begin, End, Make&&, Add&&, Merge&&,
                                                          const loop_options& = {},
                                                          detail::refusal<Why> = {}) {
  detail::refuse<Why, Add>();
}

template <class Begin, class End, class Total, class Make, class Add, class Merge,
          class Why = detail::fold_fault<Begin, End, Total, Make, Add, Merge>>
detail::refused<Why, status> try_parallel_fold(Begin, End, Total&, Make&&, Add&&, Merge&&,
                                               const loop_options& = {},
                                               detail::refusal<Why> = {}) {
  detail::refuse<Why, Add>();
}

}  // namespace filch
