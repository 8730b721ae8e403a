#include "soak/round.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <thread>
#include <vector>

#include "soak/background.hpp"
#include "support/faults.hpp"
#include "support/random_program.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

constexpr std::chrono::milliseconds spare_lifetime{500};

enum class hardship {
  volume,
  delays,
  callers,
  resizing,
  background,
  no_memory,
  no_threads,
  no_either
};

// Every size from 1 to 256 occurs, and the small ones most often.
std::size_t choose_size(random_source& random) {
  return 1 + random.below(random.one_in(4) ? 4U << random.below(7) : 4);
}

program_shape choose_shape(random_source& random, hardship kind, bool is_bounded) {
  if (kind == hardship::volume) {
    return {.steps = 1000 + random.below(scaled(30'000)),
            .failure_period = random.one_in(2) ? 0U : 3000U,
            .yield_period = 0,
            .wakes_threads = false,
            .is_bounded = is_bounded};
  }
  return {.steps = 1 + random.below(1500),
          .failure_period = 20U << random.below(5),
          .yield_period = random.one_in(4) ? 0U : 8U << random.below(5),
          .delay_period = kind == hardship::delays || random.one_in(4) ? 50U : 0U,
          .is_bounded = is_bounded};
}

// One thread's part in a round. Whatever it needs is allocated before anything is refused.
class caller {
 public:
  caller(random_source& random, hardship kind, bool is_bounded)
      : program_(random.next(), choose_shape(random, kind, is_bounded)),
        repeats_(kind == hardship::volume ? 40 : 3) {}

  void run(pool& home, pool& away, bool scarce, soak_totals& totals) {
    for (int i = 0; i < repeats_ && fault.empty(); ++i) {
      program_report report = program_.run(home, away, scarce);
      fault = std::move(report.fault);
      most_blocked_ = std::max(most_blocked_, report.most_blocked);
      totals.programs.fetch_add(1, std::memory_order_relaxed);
      totals.tasks.fetch_add(report.tasks, std::memory_order_relaxed);
      totals.items.fetch_add(report.items, std::memory_order_relaxed);
    }
  }

  // Each thread in `blocking` may be replaced. When no thread can run, a spare takes the children
  // of a waiter, so such waits cost threads by their depth and not by their number.
  [[nodiscard]] std::uint64_t spares_needed() const {
    return most_blocked_ + program_.wait_depth();
  }

  std::string fault;

 private:
  random_program program_;
  int repeats_;
  std::uint32_t most_blocked_ = 0;
};

void ration(resource& wanted, random_source& random, std::uint32_t usual_demand) {
  if (random.one_in(3)) {
    wanted.refuse_after(random.below(usual_demand));
  } else {
    wanted.refuse_one_in(1U << random.below(6));
  }
}

std::uint64_t threads_made() { return thread_starts.requests() - thread_starts.refusals(); }

// Waits alone take a pool to twice its size, and threads that race to start one may add a few.
std::uint64_t most_threads(std::size_t size, bool is_bounded, std::uint64_t spares) {
  return is_bounded ? size : 2 * size + 4 + spares;
}

// Probes for as long as any caller runs. False if one was starved.
bool probe_beside(pool& home, random_source& random, countdown& started,
                  const std::atomic<std::size_t>& running, soak_totals& totals) {
  const auto any_priority = [&] { return static_cast<priority>(random.below(3)); };
  background endless(home, random.one_in(2) ? priority::normal : any_priority(), running);
  started.arrive();
  for (int least = 8; least > 0 || running != 0; --least, ++totals.probes) {
    const priority level = any_priority();
    if (!endless.probe(level, random.one_in(2))) return false;
  }
  return true;
}

}  // namespace

std::string run_round(std::uint64_t seed, pool& lasting, soak_totals& totals) {
  random_source random(seed);
  const auto kind = static_cast<hardship>(random.below(8));
  const bool scarce = kind >= hardship::no_memory;
  const std::size_t size = kind == hardship::background ? 1 + random.below(8) : choose_size(random);
  const bool is_bounded = kind != hardship::resizing && random.one_in(4);
  const bool has_company =
      kind == hardship::callers || (kind >= hardship::background && random.one_in(3));
  std::array<std::optional<caller>, 4> callers;
  const std::size_t caller_count = has_company ? 2 + random.below(3) : 1;
  for (std::size_t i = 0; i < caller_count; ++i) callers[i].emplace(random, kind, is_bounded);

  const auto start = std::chrono::steady_clock::now();
  const std::uint64_t made_before = threads_made();
  std::size_t largest = size;
  std::size_t away_size = 2;
  bool is_fair = true;
  {
    pool fresh{pool_options{.threads = size, .bounded = is_bounded}};
    const bool stays = !is_bounded && random.one_in(3);
    lasting.resize(stays ? size : 2);
    pool& home = stays ? lasting : fresh;
    pool& away = stays ? fresh : lasting;
    away_size = away.size();

    countdown started;
    std::atomic<std::size_t> running{caller_count};
    std::vector<std::jthread> threads;
    threads.reserve(caller_count);
    for (std::size_t i = 0; i < caller_count; ++i) {
      threads.emplace_back([&, i] {
        started.wait();
        callers[i]->run(home, away, scarce, totals);
        --running;
      });
    }
    if (scarce && kind != hardship::no_threads) ration(allocations, random, 100);
    if (scarce && kind != hardship::no_memory) ration(thread_starts, random, 8);
    if (kind == hardship::background)
      is_fair = probe_beside(home, random, started, running, totals);
    started.arrive();
    while (kind == hardship::resizing && running != 0) {
      home.resize(choose_size(random));
      largest = std::max(largest, home.size());
      std::this_thread::sleep_for(std::chrono::microseconds(random.below(500)));
    }
  }  // the fresh pool shuts down with the refusals still in force
  allocations.grant_all();
  thread_starts.grant_all();
  lasting.wait_idle();

  const std::string setting =
      ", on " + std::to_string(size) + (is_bounded ? " bounded threads" : " threads");
  std::uint64_t spares = 0;
  for (const auto& each : callers) {
    if (!each) continue;
    if (!each->fault.empty()) return each->fault + setting;
    spares += each->spares_needed();
  }
  if (!is_fair) return "a queued task was starved" + setting;

  // A spare that idles for its lifetime retires, and is made again.
  const auto lifetimes =
      static_cast<std::uint64_t>(1 + (std::chrono::steady_clock::now() - start) / spare_lifetime);
  const std::uint64_t allowed = lifetimes * (most_threads(largest, is_bounded, spares) +
                                             most_threads(away_size, false, spares));
  const std::uint64_t made = threads_made() - made_before - caller_count;
  totals.threads += made;
  if (made <= allowed) return {};
  return std::to_string(made) + " threads were made where " + std::to_string(allowed) +
         " would do" + setting;
}

}  // namespace filch::test
