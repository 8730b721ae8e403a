// Starting a loop: checking its options, and deciding whether it is worth any other thread.
#include "loops/loop.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "loops/loop_solo.hpp"
#include "scheduler/interface.hpp"

namespace filch::detail {

void loop::run_serially(pacer& pace, part whole) {
  if (spec_.reduction != nullptr && whole.size() > pace.chunk()) {
    if (stopped()) return;
    return halve(whole, midpoint(whole.begin, whole.end), [&](part left, part right) {
      run_serially(pace, left);
      run_serially(pace, right);
    });
  }
  while (whole.size() != 0 && !stopped()) {
    const std::uint64_t size = std::min(whole.size(), pace.chunk());
    run_chunk(pace, {whole.begin, whole.begin + size, whole.result});
    whole.begin += size;
    if (worker* const me = context::current(); me != nullptr && give_way(*me)) pace.interrupt();
  }
}

loop::new_total loop::make_total() noexcept {
  const nanoseconds start = platform::now();
  void* total = nullptr;
  if (!stopped()) error.guard([&] { total = fold().totals.make(spec_); });
  return {total, platform::now() - start};
}

void loop::merge_total(void* into, new_total next) noexcept {
  if (next.total == nullptr) return;
  const no_thread_cancellation whole;
  const nanoseconds start = platform::now();
  if (!stopped()) error.guard([&] { fold().totals.merge(spec_, into, next.total); });
  fold().totals.destroy(next.total);
  fold().total_cost.store(static_cast<float>(next.took + platform::now() - start), relaxed);
}

namespace {

division division_for(const loop_spec& spec, schedule chosen, bool is_limited) noexcept {
  if (chosen == schedule::fixed) return division::slices;
  // Units dealt from a counter would change hands each time.
  if (spec.is_fold) return is_limited ? division::slices : division::halves;
  if (chosen == schedule::dynamic) return division::units;
  return is_limited ? division::chunks : division::halves;
}

// No more than the cores can run, or than a fold's work repays in totals.
std::uint16_t team_size(worker& me, const loop& work, float cost, std::size_t most) noexcept {
  std::size_t members = std::min(most, pool_cpus(me));
  while (members > 1 && !work.repays_totals(cost, members - 1)) members /= 2;
  return static_cast<std::uint16_t>(members);
}

// In units. A power of two, so that the shares stay where they are when the estimate wavers.
std::uint32_t head_start(float unit_cost) noexcept {
  return std::bit_floor(
      static_cast<std::uint32_t>(std::min(tuning::claim_time / unit_cost, 0x1p20F)));
}

// Returns the time spent on items, or 0 if that was not measured.
nanoseconds dispatch(loop& work, const loop_options& options, evenness proven, void* result) {
  const context here;
  worker& me = here.me;
  give_way(me);
  const part whole{0, work.spec().units, result};
  const std::size_t size = pool_size(me);
  // A limit above the size counts too, since spares and other callers may come to steal.
  const bool is_limited = options.max_threads != 0;
  const auto threads = static_cast<std::uint16_t>(
      is_limited ? std::min<std::uint64_t>(options.max_threads.value(), size) : size);
  const division how = division_for(work.spec(), options.schedule, is_limited);

  const float unit_cost = work.unit_cost();
  const float cost = unit_cost * static_cast<float>(whole.size());
  if (how == division::slices || cost < 0 || cost >= tuning::brief_loop) {
    // Threads beyond the cores are left to come one by one as thieves, if the loop lasts.
    const std::uint16_t members =
        how == division::halves ? team_size(me, work, cost, threads) : threads;
    return run_shared(me, work, whole,
                      {chunk_sizes(whole.size(), threads, unit_cost, proven), members, how});
  }
  const std::optional<waking> wakes = worth_of_sharing(me, work, how, whole.size(), unit_cost);
  const auto expected = static_cast<nanoseconds>(cost);
  if (!wakes) {
    work.note_at_most(evenness::even);  // there are no shares to compare
    const nanoseconds worked = solo(me, work, threads, how).run(result);
    if (worked - expected >= tuning::brief_loop) [[unlikely]] {
      loop_ledger.for_cost(expected).record_stall_alone(worked - expected);
    }
    return worked;
  }

  const auto useful = static_cast<std::size_t>(expected / tuning::least_share) + 2;
  const std::uint16_t members = team_size(me, work, cost, std::min<std::size_t>(threads, useful));
  const nanoseconds start = platform::now();
  const nanoseconds worked =
      run_shared(me, work, whole,
                 {chunk_sizes(whole.size(), members, unit_cost, proven), members, how, *wakes,
                  how == division::halves ? head_start(unit_cost) : 0});
  // Time spent on items includes any that a worker spent preempted, so the estimate bounds it. It
  // also includes fetching the loop from this core, which a thread alone would not have done.
  const nanoseconds alone = std::min(worked, expected * 5 / 4) - tuning::round_trip;
  loop_ledger.for_cost(expected).record(alone - (platform::now() - start));
  return worked;
}

// Written only when it moves, so that threads which share a call site do not fight over it.
void learn(call_site& site, float before, float measured) noexcept {
  const float after = std::max(measured, before * tuning::cost_decay);
  if (before < 0 || std::abs(after - before) > before / 8) {
    site.nanoseconds_per_item.store(after, relaxed);
  }
}

// A call site rises by one degree of evenness after a few calls that had it, and falls at once.
evenness proven_by(std::uint8_t even_calls) noexcept {
  return static_cast<evenness>(even_calls / tuning::calls_to_prove_even);
}

void learn(call_site& site, std::uint8_t even_calls, evenness seen) noexcept {
  const int after = std::min(even_calls + 1, static_cast<int>(seen) * tuning::calls_to_prove_even);
  if (after != even_calls) site.even_calls.store(static_cast<std::uint8_t>(after), relaxed);
}

const char* refusal_of(const loop_options& options) noexcept {
  if (options.grain.negative()) return "the grain is negative";
  if (options.max_threads.negative()) return "max_threads is negative";
  if (options.schedule < schedule::adaptive || options.schedule > schedule::dynamic) {
    return "the schedule is none of adaptive, fixed and dynamic";
  }
  return nullptr;
}

}  // namespace

struct history_access {
  static call_site& site(const loop_options& options, call_site& own) noexcept {
    return options.history != nullptr ? options.history->site_ : own;
  }
};

loop_report run_loop(loop_spec& spec, const loop_options& options, call_site& own_site,
                     void* result) {
  if (const char* refusal = refusal_of(options)) return {status::invalid_argument, refusal};
  if (options.grain != 0) spec.grain = options.grain.value();
  spec.units = spec.grain <= 1 || spec.items == 0 ? spec.items : (spec.items - 1) / spec.grain + 1;

  call_site& site = history_access::site(options, own_site);
  const float item_cost = site.nanoseconds_per_item.load(relaxed);
  const std::uint8_t even_calls = site.even_calls.load(relaxed);
  loop work(spec, options, item_cost * static_cast<float>(std::min(spec.grain, spec.items)));
  if (spec.items != 0 && !work.stopped()) {
    const trace::looping traced([&] {
      return trace::loop_call{{trace::kind::loop, options.name, spec.where},
                              static_cast<trace::loop_kind>(options.schedule),
                              spec.items,
                              spec.grain,
                              options.max_threads.value()};
    });
    work.traced = traced.call();
    const nanoseconds worked = dispatch(work, options, proven_by(even_calls), result);
    work.error.rethrow();
    if (worked > 0 && !work.stopped()) {
      learn(site, item_cost, static_cast<float>(worked) / static_cast<float>(spec.items));
      learn(site, even_calls, work.evenness_seen());
    }
  }
  return {work.stopped() ? status::cancelled : status::done};
}

// The cost of a total fades, since a fold that it keeps from sharing never measures it again.
loop_report run_fold(fold_spec& spec, const loop_options& options, call_site& own_site) {
  std::atomic<float>& known = history_access::site(options, own_site).nanoseconds_per_total;
  const float before = known.load(relaxed);
  spec.total_cost.store(before - before / tuning::retry_ratio, relaxed);
  const loop_report report = run_loop(spec, options, own_site, nullptr);
  const float after = spec.total_cost.load(relaxed);
  if (std::max(before, after) >= tuning::worth_sharing) known.store(after, relaxed);
  return report;
}

}  // namespace filch::detail
