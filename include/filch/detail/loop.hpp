// What the typed half of a loop hands to the compiled half.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "filch/count.hpp"
#include "filch/detail/function_ref.hpp"
#include "filch/detail/seam.hpp"
#include "filch/detail/source_line.hpp"
#include "filch/errors.hpp"
#include "filch/loop_options.hpp"

namespace filch::detail {

// The integers from `first`, as offsets 0 to `size`.
template <integer Index>
struct index_range {
  template <integer Begin, integer End>
  constexpr index_range(Begin begin, End end) noexcept : first(static_cast<Index>(+begin)) {
    const bool forward =
        is_negative(begin) == is_negative(end) ? to_bits(begin) < to_bits(end) : is_negative(begin);
    if (!forward) return;
    size = to_bits(end) - to_bits(begin);
    if (std::is_unsigned_v<Index> && is_negative(begin)) {
      refusal = "the range starts below 0, which the common type of its bounds cannot hold";
    }
  }

  constexpr Index operator[](std::uint64_t offset) const noexcept {
    return static_cast<Index>(to_bits(first) + offset);
  }

  Index first;
  std::uint64_t size = 0;
  const char* refusal = nullptr;
};

// A body is copied, so that the compiler may keep its captures in registers, only where the copy
// cannot be told from the original.
template <class Body, class... Args>
using body_holder =
    std::conditional_t<std::is_trivially_copyable_v<Body> && std::is_copy_constructible_v<Body> &&
                           std::is_invocable_v<const Body&, Args...> &&
                           sizeof(std::decay_t<Body>) <= 8 * sizeof(void*),
                       const Body, Body&>;

// The compiled half counts in units of `grain` items.
struct loop_spec {
  // How a reduction keeps results, which the compiled half sees only as addresses.
  struct result_ops {
    // Calls `use` with an array of empty results and their size.
    void (*with_results)(std::size_t count, function_ref<std::byte*, std::size_t> use);
    // Combines `right` into `left`.
    void (*merge)(const loop_spec& self, void* left, void* right);
  };

  // The offset of the first item of `unit`, which may be one past the last unit.
  [[nodiscard]] std::uint64_t offset_of(std::uint64_t unit) const noexcept {
    return unit == units ? items : unit * grain;
  }

  void (*run)(const loop_spec& self, std::uint64_t begin, std::uint64_t end, void* result);
  std::uint64_t items;
  std::uint64_t grain = 1;  // the default; `run_loop` applies the options and sets `units`
  std::uint64_t units = 0;
  const result_ops* reduction = nullptr;
  bool whole_slices = false;  // a `fixed` slice must reach the body in one call
  bool is_fold = false;       // it is a `fold_spec`
  source_line where{};
};

// A loop whose slices add to a running total, which `run` gets as its `result`.
struct fold_spec : loop_spec {
  struct total_ops {
    void* (*make)(const loop_spec& self);
    void (*merge)(const loop_spec& self, void* into, void* next);
    void (*destroy)(void* total) noexcept;
  };

  const total_ops& totals;
  // Nanoseconds to make a total and merge it, as last measured. Only a hint.
  mutable std::atomic<float> total_cost{0};
};

// Where a reduction's tree divides its units. Both halves of a loop use it, so the order of
// combining does not depend on how much of the tree either one walks.
constexpr std::uint64_t midpoint(std::uint64_t begin, std::uint64_t end) noexcept {
  return begin + (end - begin) / 2;
}

struct loop_report {
  // Throws unless everything ran.
  void throw_if_unfinished() const {
    if (outcome == status::cancelled) raise_cancelled();
    if (outcome == status::invalid_argument) raise_invalid_argument(refusal);
  }

  status outcome = status::done;
  const char* refusal = nullptr;
};

// Rethrows the first exception of the body.
FILCH_API loop_report run_loop(loop_spec& spec, const loop_options& options, call_site& own_site,
                               void* result);
FILCH_API loop_report run_fold(fold_spec& spec, const loop_options& options, call_site& own_site);

}  // namespace filch::detail
