// Loops, reductions and folds, for C.
#include <algorithm>
#include <array>
#include <cstdint>
#include <stop_token>

#include "c/boundary.hpp"
#include "c/partial.hpp"
#include "filch/for_each_thread.hpp"
#include "filch/parallel_fold.hpp"
#include "filch/parallel_for.hpp"
#include "filch/parallel_reduce.hpp"

namespace filch::c {
namespace {

struct known_callback {
  std::atomic<std::uintptr_t> address{0};
  loop_history history;
};
constexpr unsigned history_bits = 10;
constinit std::array<known_callback, std::size_t{1} << history_bits> known_callbacks{};

// All callbacks are one type of body to C++, so their costs are remembered by address. Where the
// table is crowded, two share a history. Relaxed: a history is only a hint.
loop_history& history_of(std::uintptr_t callback) noexcept {
  constexpr std::size_t most_probes = 8;
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  const auto home = static_cast<std::size_t>(callback * golden_ratio >> (64 - history_bits));
  for (std::size_t probe = 0; probe < most_probes; ++probe) {
    known_callback& slot = known_callbacks[(home + probe) % known_callbacks.size()];
    std::uintptr_t seen = slot.address.load(std::memory_order_relaxed);
    if (seen == callback || (seen == 0 && slot.address.compare_exchange_strong(
                                              seen, callback, std::memory_order_relaxed))) {
      return slot.history;
    }
  }
  return known_callbacks[home].history;
}

filch_status read_loop_options(const filch_loop_options* options, loop_options& chosen) noexcept {
  static_assert(static_cast<int>(schedule::adaptive) == FILCH_SCHEDULE_ADAPTIVE &&
                static_cast<int>(schedule::fixed) == FILCH_SCHEDULE_FIXED &&
                static_cast<int>(schedule::dynamic) == FILCH_SCHEDULE_DYNAMIC);
  filch_loop_options given{};
  if (const filch_status status = read_struct(options, given)) return status;
  if (given.schedule < FILCH_SCHEDULE_ADAPTIVE || given.schedule > FILCH_SCHEDULE_DYNAMIC) {
    return refuse("the schedule is none of the FILCH_SCHEDULE constants");
  }
  if (given.grain < 0) return refuse("the grain is negative");
  if (given.max_threads < 0) return refuse("max_threads is negative");
  chosen.schedule = static_cast<schedule>(given.schedule);
  if (given.name != nullptr) chosen.name = given.name;
  chosen.grain = given.grain;
  chosen.max_threads = given.max_threads;
  return FILCH_OK;
}

// Ends a loop when a callback fails. A stop token would cost every loop an allocation, so it does
// that by throwing, where it can: from the frame above the callback's, and no further than `run`.
class brake {
 public:
  // False if the callback failed and the loop will end by itself.
  bool passes(filch_status code) {
    if (code == FILCH_OK) [[likely]] {
      return true;
    }
    failure_.record(code);
#if FILCH_EXCEPTIONS
    throw pulled{};
#else
    stop_.request_stop();
    return false;
#endif
  }

  // Calls `start(options)`, which is the `try_` form of a loop.
  template <class Start>
  filch_status run(loop_options& options, const Start& start) {
    status outcome = status::cancelled;
#if FILCH_EXCEPTIONS
    try {
      outcome = start(options);
    } catch (const pulled&) {  // NOLINT(bugprone-empty-catch): `failure_` has the code
    }
#else
    options.stop = stop_.get_token();
    outcome = start(options);
#endif
    if (outcome == status::invalid_argument) return refuse("the range is too large");
    return pass_on(failure_.get());
  }

 private:
  struct pulled {};

  first_failure failure_;
#if !FILCH_EXCEPTIONS
  std::stop_source stop_;
#endif
};

// Calls `start(brake, options)` once the arguments have passed.
template <class Callback, class Start>
filch_status run_callback_loop(Callback callback, const filch_loop_options* given,
                               const Start& start) {
  if (callback == nullptr) return refuse("the body is null");
  loop_options options;
  if (const filch_status status = read_loop_options(given, options)) return status;
  options.history = &history_of(reinterpret_cast<std::uintptr_t>(callback));
  return guarded([&] {
    brake stopper;
    return stopper.run(options, [&](const loop_options& all) { return start(stopper, all); });
  });
}

// An empty partial stands for nothing: the initial value, or what a callback failed to make.
template <class value>
filch_status reduce_values(std::int64_t begin, std::int64_t end, void* total, const reduction& job,
                           const filch_loop_options* options, detail::source_line where) {
  value whole;
  const auto start = [&](brake& stopper, const loop_options& chosen) {
    const auto slice = [&](std::int64_t first, std::int64_t last) {
      value made(job.reducer.value_size);
      if (stopper.passes(call_back(job.reducer.slice, job.context, first, last, made.data()))) {
        made.adopt(job);
      }
      return made;
    };
    const auto combine = [&](value&& left, value&& right) -> value&& {
      if (!left || !right) return std::move(left ? left : right);
      if (!stopper.passes(call_back(job.reducer.combine, job.context, left.data(), right.data()))) {
        left = value();
      }
      return std::move(left);
    };
    return try_parallel_reduce_slices(begin, end, whole, slice, combine, chosen, where);
  };
  if (const filch_status status = run_callback_loop(job.reducer.slice, options, start)) {
    return status;
  }
  return whole ? pass_on(call_back(job.reducer.combine, job.context, total, whole.data()))
               : FILCH_OK;
}

filch_status fold_totals(std::int64_t begin, std::int64_t end, void* total, const folding& job,
                         const filch_loop_options* options, detail::source_line where) {
  return run_callback_loop(
      job.folder.add, options, [&](brake& stopper, const loop_options& chosen) {
        const auto make = [&] {
          void* made = nullptr;
          const bool is_made = stopper.passes(call_back(job.folder.make, job.context, &made));
          return running_total(made, is_made ? &job : nullptr);
        };
        const auto add = [&](running_total& to, std::int64_t first, std::int64_t last) {
          stopper.passes(call_back(job.folder.add, job.context, to.get(), first, last));
        };
        const auto merge = [&](running_total& into, const running_total& next) {
          stopper.passes(call_back(job.folder.merge, job.context, into.get(), next.get()));
        };
        running_total callers(total, nullptr);
        return try_parallel_fold(begin, end, callers, make, add, merge, chosen, where);
      });
}

}  // namespace

extern "C" {

FILCH_C_API filch_status filch_parallel_for(int64_t begin, int64_t end, filch_item_fn body,
                                            void* context, const filch_loop_options* options) {
  const detail::source_line where = called_from(FILCH_CALLER());
  return run_callback_loop(body, options, [&](brake& stopper, const loop_options& chosen) {
    const auto item = [body, context, &stopper](std::int64_t index) {
      stopper.passes(call_back(body, context, index));
    };
    return try_parallel_for(begin, end, item, chosen, where);
  });
}

FILCH_C_API filch_status filch_parallel_for_slices(int64_t begin, int64_t end, filch_slice_fn body,
                                                   void* context,
                                                   const filch_loop_options* options) {
  const detail::source_line where = called_from(FILCH_CALLER());
  return run_callback_loop(body, options, [&](brake& stopper, const loop_options& chosen) {
    const auto slice = [body, context, &stopper](std::int64_t first, std::int64_t last) {
      stopper.passes(call_back(body, context, first, last));
    };
    return try_parallel_for_slices(begin, end, slice, chosen, where);
  });
}

FILCH_C_API filch_status filch_parallel_for_tiles(int64_t width, int64_t height, int64_t tile_width,
                                                  int64_t tile_height, filch_tile_fn body,
                                                  void* context,
                                                  const filch_loop_options* options) {
  if (width < 0 || height < 0) return refuse("the width or the height is negative");
  if (tile_width < 1 || tile_height < 1) return refuse("a tile must be at least 1 by 1");
  const detail::source_line where = called_from(FILCH_CALLER());
  return run_callback_loop(body, options, [&](brake& stopper, const loop_options& chosen) {
    const auto each = [body, context, &stopper](tile part) {
      const filch_tile given{static_cast<std::int64_t>(part.x0), static_cast<std::int64_t>(part.x1),
                             static_cast<std::int64_t>(part.y0),
                             static_cast<std::int64_t>(part.y1)};
      stopper.passes(call_back(body, context, &given));
    };
    return try_parallel_for_tiles({width, height}, {tile_width, tile_height}, each, chosen, where);
  });
}

FILCH_C_API filch_status filch_for_each_thread(filch_thread_fn body, void* context) {
  if (body == nullptr) return refuse("the body is null");
  const detail::source_line where = called_from(FILCH_CALLER());
  return guarded([&] {
    first_failure failure;
    const auto member = [body, context, &failure](std::size_t index, std::size_t size) {
      failure.record(call_back(body, context, index, size));
    };
    for_each_thread(member, where);
    return pass_on(failure.get());
  });
}

FILCH_C_API filch_status filch_parallel_reduce_slices(int64_t begin, int64_t end, void* total,
                                                      const filch_reducer* reducer, void* context,
                                                      const filch_loop_options* options) {
  if (total == nullptr) return refuse("the total is null");
  if (reducer == nullptr) return refuse("the reducer is null");
  reduction job{{}, context};
  if (const filch_status status = read_struct(reducer, job.reducer)) return status;
  if (job.reducer.slice == nullptr || job.reducer.combine == nullptr) {
    return refuse("the reducer needs both slice and combine");
  }
  const std::size_t size = job.reducer.value_size;
  if (size == 0) return refuse("the reducer's value_size is 0");
  if (size > PTRDIFF_MAX) return refuse("the reducer's value_size is larger than any object");
  const bool is_plain = job.reducer.destroy == nullptr;
  const auto reduce = is_plain && size <= 4   ? reduce_values<plain_partial<std::uint32_t>>
                      : is_plain && size <= 8 ? reduce_values<plain_partial<std::uint64_t>>
                      : size <= 48            ? reduce_values<partial<inline_bytes<48>>>
                                              : reduce_values<partial<heap_bytes>>;
  return reduce(begin, end, total, job, options, called_from(FILCH_CALLER()));
}

FILCH_C_API filch_status filch_parallel_fold(int64_t begin, int64_t end, void* total,
                                             const filch_folder* folder, void* context,
                                             const filch_loop_options* options) {
  if (total == nullptr) return refuse("the total is null");
  if (folder == nullptr) return refuse("the folder is null");
  folding job{{}, context};
  if (const filch_status status = read_struct(folder, job.folder)) return status;
  if (job.folder.make == nullptr || job.folder.add == nullptr || job.folder.merge == nullptr) {
    return refuse("the folder needs make, add and merge");
  }
  return fold_totals(begin, end, total, job, options, called_from(FILCH_CALLER()));
}

FILCH_C_API int64_t filch_default_reduce_grain(uint64_t length) {
  return static_cast<std::int64_t>(default_reduce_grain(length));
}

}  // extern "C"
}  // namespace filch::c
