// Runs random programs under injected faults for a given time, and watches for hangs and growth.
//
// Round k has the seed S + k, so `--seed` with the seed of a failure starts at that round.
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <string_view>

#include "soak/round.hpp"
#include "support/faults.hpp"
#include "support/support.hpp"

namespace filch::test {
namespace {

using clock = std::chrono::steady_clock;

struct settings {
  std::uint64_t seconds = 60;
  std::uint64_t seed = 1;
  std::uint64_t hang_seconds = 120;  // a round takes well under a second on an idle machine
};

std::optional<settings> parse(int argc, char** argv) {
  settings chosen;
  for (int i = 1; i < argc; i += 2) {
    const std::string_view flag = argv[i];
    std::uint64_t* const field = flag == "--seconds"        ? &chosen.seconds
                                 : flag == "--seed"         ? &chosen.seed
                                 : flag == "--hang-seconds" ? &chosen.hang_seconds
                                                            : nullptr;
    if (field == nullptr || i + 1 == argc) return std::nullopt;
    const std::string_view text = argv[i + 1];
    const auto [end, error] = std::from_chars(text.begin(), text.end(), *field);
    if (error != std::errc{} || end != text.end()) return std::nullopt;
  }
  if (chosen.hang_seconds == 0) return std::nullopt;
  return chosen;
}

constinit std::atomic<std::uint64_t> current_seed{0};

// Safe in a signal handler.
void print_failure(std::string_view cause) noexcept {
  std::array<char, 20> digits{};
  const char* const end = std::to_chars(digits.begin(), digits.end(), current_seed.load()).ptr;
  const std::array<std::string_view, 5> parts{
      "FAILED at --seed ", {digits.cbegin(), end}, ": ", cause, "\n"};
  for (const std::string_view part : parts) {
    if (write(STDERR_FILENO, part.data(), part.size()) < 0) return;
  }
}

// The watchdog is an alarm, which needs no thread. It aborts, to leave a core file of the hang.
void on_signal(int number) {
  print_failure(number == SIGALRM ? "the round hung" : "the round crashed");
  std::signal(SIGABRT, SIG_DFL);
  std::abort();
}

void catch_signals() {
  for (const int number : {SIGALRM, SIGABRT}) std::signal(number, on_signal);
  if (sanitized) return;  // a sanitizer's own report says more
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) std::signal(number, on_signal);
}

double resident_mebibytes() {
#if defined(__GLIBC__)
  if (!sanitized) malloc_trim(0);
#endif
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / (1 << 20);
}

// Memory has grown if its least in the last quarter of the run is well above its most in the first.
class growth_check {
 public:
  void record(double fraction_done, double mebibytes) {
    if (fraction_done <= 0.25 || early_most_ == 0) early_most_ = std::max(early_most_, mebibytes);
    if (fraction_done >= 0.75) late_least_ = std::min(late_least_.value_or(mebibytes), mebibytes);
  }

  [[nodiscard]] bool has_grown() const { return late_least_ > early_most_ + allowance; }

 private:
  // The lasting pool keeps a record for each thread and room for its longest queues so far.
  static constexpr double allowance = 16;

  double early_most_ = 0;
  std::optional<double> late_least_;
};

int soak(const settings& chosen) {
  constexpr int samples = 60;
  const auto start = clock::now();
  const auto length = static_cast<double>(chosen.seconds);
  soak_totals totals;
  growth_check heap;
  growth_check resident;
  pool lasting{2};

  std::puts(" seconds    programs          tasks     loop items   heap MiB  resident MiB");
  double next_sample = 0;
  for (current_seed = chosen.seed;; ++current_seed) {
    alarm(static_cast<unsigned>(std::min<std::uint64_t>(chosen.hang_seconds, 1'000'000)));
    if (const std::string fault = run_round(current_seed, lasting, totals); !fault.empty()) {
      print_failure(fault);
      return 1;
    }
    const double elapsed = std::chrono::duration<double>(clock::now() - start).count();
    if (elapsed < std::min(next_sample, length)) continue;
    next_sample = elapsed + std::max(length / samples, 0.25);

    const double heap_now = static_cast<double>(heap_bytes()) / (1 << 20);
    const double resident_now = resident_mebibytes();
    heap.record(elapsed / length, heap_now);
    resident.record(elapsed / length, resident_now);
    std::printf("%8.1f %11" PRIu64 " %14" PRIu64 " %14" PRIu64 " %10.1f %13.1f\n", elapsed,
                totals.programs.load(), totals.tasks.load(), totals.items.load(), heap_now,
                resident_now);
    std::fflush(stdout);
    if (elapsed >= length) break;
  }

  // A sanitizer's own memory grows with every thread and block that it has seen.
  if (heap.has_grown() || (!sanitized && resident.has_grown())) {
    std::fprintf(stderr, "FAILED from --seed %" PRIu64 ": memory grew\n", chosen.seed);
    return 1;
  }
  std::printf("passed: seeds %" PRIu64 " to %" PRIu64 ", %" PRIu64 " tasks, %" PRIu64
              " probes, %" PRIu64 " threads made, %" PRIu64 " allocations and %" PRIu64
              " threads refused\n",
              chosen.seed, current_seed.load(), totals.tasks.load(), totals.probes, totals.threads,
              allocations.refusals(), thread_starts.refusals());
  return 0;
}

}  // namespace
}  // namespace filch::test

int main(int argc, char** argv) {
  const auto chosen = filch::test::parse(argc, argv);
  if (!chosen) {
    std::fputs("usage: filch_soak [--seconds N] [--seed S] [--hang-seconds N]\n", stderr);
    return 2;
  }
  filch::test::catch_signals();
  return filch::test::soak(*chosen);
}
