// One running loop, reduction or fold, and how it spreads over threads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/first_error.hpp"
#include "filch/detail/loop.hpp"
#include "loops/pacer.hpp"
#include "scheduler/hooks.hpp"
#include "scheduler/interface.hpp"

namespace filch::detail {

// A run of units, and where a reduction or a fold puts their result.
struct part {
  [[nodiscard]] std::uint64_t size() const noexcept { return end - begin; }

  std::uint64_t begin;
  std::uint64_t end;
  void* result;
};

// Its members are read by every thread of the loop, and share one cache line.
class alignas(line_pair / 2) loop {
 public:
  loop(const loop_spec& spec, const loop_options& options, float expected_unit_cost) noexcept
      : spec_(spec),
        stop_(options.stop.stop_possible() ? &options.stop : nullptr),
        progress_(options.progress),
        unit_cost_(expected_unit_cost) {}

  [[nodiscard]] const loop_spec& spec() const noexcept { return spec_; }

  // Once true it stays true, so a part that ends with it false has its whole result.
  [[nodiscard]] bool stopped() const noexcept {
    return error.failed() || (stop_ != nullptr && stop_->stop_requested());
  }

  void run_chunk(const part& chunk) {
    if (traced != nullptr) [[unlikely]] {
      const std::uint64_t first = spec_.offset_of(chunk.begin);
      trace::note_chunk(*traced, first, spec_.offset_of(chunk.end) - first);
    }
    error.guard([&] {
      spec_.run(spec_, chunk.begin, chunk.end, chunk.result);
      if (progress_ != nullptr) {
        progress_->fetch_add(spec_.offset_of(chunk.end) - spec_.offset_of(chunk.begin), release);
      }
    });
  }

  void run_chunk(pacer& pace, const part& chunk) {
    const nanoseconds took = pace.time(chunk.size(), [&] { run_chunk(chunk); });
    const float expected = unit_cost_ * static_cast<float>(chunk.size());
    if (static_cast<float>(took - tuning::longest_chunk) > 4 * expected) {
      note_at_most(evenness::uneven);
    }
  }

  // The call site's estimate in nanoseconds, or negative.
  [[nodiscard]] float unit_cost() const noexcept { return unit_cost_; }

  // The best that this call has not disproved. It is only a hint, so a race may lose a note.
  [[nodiscard]] evenness evenness_seen() const noexcept { return seen_.load(relaxed); }
  void note_at_most(evenness seen) noexcept {
    if (seen < evenness_seen()) seen_.store(seen, relaxed);
  }

  // Calls `run(left, right)` with the two sides of `middle`. A reduction then combines their
  // results. The sides of a fold share a total, until a thief takes the right one.
  template <class Run>
  void halve(part whole, std::uint64_t middle, const Run& run) {
    const part left{whole.begin, middle, whole.result};
    if (spec_.reduction == nullptr) return run(left, part{middle, whole.end, whole.result});
    spec_.reduction->with_results(1, [&](std::byte* result, std::size_t) {
      run(left, part{middle, whole.end, result});
      merge(whole.result, result);
    });
  }

  void merge(void* left, void* right) {
    if (!stopped()) error.guard([&] { spec_.reduction->merge(spec_, left, right); });
  }

  // Whether work of this many nanoseconds, or of unknown cost, repays that many new totals.
  [[nodiscard]] bool repays_totals(float cost, std::size_t count) const noexcept {
    return !spec_.is_fold || cost < 0 ||
           cost >= 2 * static_cast<float>(count) * fold().total_cost.load(relaxed);
  }

  // A thief's total, which is null if the fold has stopped.
  struct new_total {
    void* total;
    nanoseconds took;
  };
  [[nodiscard]] new_total make_total() noexcept;
  // Ends it, after merging it into the total of the units just before its own.
  void merge_total(void* into, new_total next) noexcept;

  // Runs a part on this thread, in paced chunks.
  void run_serially(pacer& pace, part whole);

  first_error error;
  const trace::loop_call* traced = nullptr;

 private:
  [[nodiscard]] const fold_spec& fold() const noexcept {
    return static_cast<const fold_spec&>(spec_);
  }

  const loop_spec& spec_;
  const std::stop_token* const stop_;
  std::atomic<std::uint64_t>* const progress_;
  const float unit_cost_;
  atomic<evenness> seen_{evenness::balanced};
};

// How the members of a team divide a loop.
enum class division : std::uint8_t {
  halves,  // each starts on a share, and forks halves of it for whoever comes free
  slices,  // each runs an even share
  units,   // each takes the next unit from a counter
  chunks   // each takes the next paced chunk from a counter
};

// Which sleeping threads a loop wakes, until it has run for longer than a brief one should.
enum class waking : std::uint8_t { nobody, its_team, anybody };

struct team_plan {
  chunk_sizes chunks;
  std::uint16_t members;
  division how;
  waking wakes = waking::anybody;
  std::uint32_t head_start = 0;  // the units that a forker can run while its offer travels
};

// Each of these runs `whole` and returns the time that threads spent on its items, if measured.

// On a team. A reduction must divide by `halves`, and a fold by those or by `slices`.
nanoseconds run_in_team(worker& me, loop& work, part whole, const team_plan& plan);

// A reduction that divides in any other way.
nanoseconds reduce_in_blocks(worker& me, loop& work, part whole, const team_plan& plan);

inline nanoseconds run_shared(worker& me, loop& work, part whole, const team_plan& plan) {
  const bool is_in_blocks = work.spec().reduction != nullptr && plan.how != division::halves;
  // Only shares that were cut in advance can show that a loop is balanced.
  if (is_in_blocks || plan.how >= division::units || plan.members == 1 || whole.size() == 1) {
    work.note_at_most(evenness::even);
  }
  return is_in_blocks ? reduce_in_blocks(me, work, whole, plan)
                      : run_in_team(me, work, whole, plan);
}

}  // namespace filch::detail
