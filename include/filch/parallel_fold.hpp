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
#include "filch/detail/refusals.hpp"
#include "filch/detail/task.hpp"

namespace filch {

/// Adds the slice between two bounds of [Begin, End) to a `Total`.
template <class Add, class Total, class Begin, class End>
concept fold_body =
    std::invocable<Add&, Total&, std::common_type_t<Begin, End>, std::common_type_t<Begin, End>>;

namespace detail {

template <class Index, class Total, class Make, class Add, class Merge>
struct fold_loop : fold_spec {
  // A thief's total. It is made in place, so it never lies on a stack.
  struct boxed {
    explicit boxed(Make& make) : total(make()) {}
    Total total;
  };

  static const fold_loop& of(const loop_spec& spec) { return static_cast<const fold_loop&>(spec); }

  // Null stands for the caller's total.
  [[nodiscard]] Total& total_at(void* box) const {
    return box != nullptr ? static_cast<boxed*>(box)->total : first_total;
  }

  static void run_units(const loop_spec& spec, std::uint64_t begin, std::uint64_t end, void* box) {
    refuse_coroutine<std::invoke_result_t<Add&, Total&, Index, Index>>();
    const fold_loop& self = of(spec);
    static_cast<void>(self.add(self.total_at(box), self.range[self.offset_of(begin)],
                               self.range[self.offset_of(end)]));
  }

  static void* make_total(const loop_spec& spec) { return &create<boxed>(of(spec).make); }

  static void merge_totals(const loop_spec& spec, void* into, void* next) {
    const fold_loop& self = of(spec);
    self.merge(self.total_at(into), std::move(self.total_at(next)));
  }

  static void destroy_total(void* box) noexcept { detail::destroy(*static_cast<boxed*>(box)); }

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

}  // namespace detail

/// Returns the total of the range. `make()` returns an empty total, `add(total, first, last)` adds
/// a slice to one, and `merge(into, std::move(next))` adds one to the total that comes just before
/// it. Several threads call them at once, but never on the same total.
template <integer Begin, integer End, std::invocable Make,
          fold_body<std::invoke_result_t<Make&>, Begin, End> Add,
          std::invocable<std::invoke_result_t<Make&>&, std::invoke_result_t<Make&>> Merge>
[[nodiscard]] std::invoke_result_t<Make&> parallel_fold(
    Begin begin, End end, Make&& make, Add&& add, Merge&& merge, const loop_options& options = {},
    detail::source_line where = detail::source_line::here()) {
  std::invoke_result_t<Make&> total = make();
  detail::fold_range(begin, end, total, make, add, merge, options, where).throw_if_unfinished();
  return total;
}

/// The same, adding to a `total` that the caller has, and returning a status. Unless that is
/// `done`, `total` holds only some of the range.
template <integer Begin, integer End, class Total, std::invocable Make,
          fold_body<Total, Begin, End> Add, std::invocable<Total&, Total> Merge>
[[nodiscard]] status try_parallel_fold(Begin begin, End end, Total& total, Make&& make, Add&& add,
                                       Merge&& merge, const loop_options& options = {},
                                       detail::source_line where = detail::source_line::here()) {
  return detail::fold_range(begin, end, total, make, add, merge, options, where).outcome;
}

}  // namespace filch
