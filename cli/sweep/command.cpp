#include "sweep/command.hpp"

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <memory>

#include "common/cores.hpp"
#include "common/interrupt.hpp"
#include "common/progress_bar.hpp"
#include "common/typed.hpp"
#include "common/usage_error.hpp"
#include "sweep/counts.hpp"
#include "sweep/summary.hpp"

namespace cli::sweep {
namespace {

constexpr std::uint64_t most_runs = 10'000;

struct arguments {
  std::vector<std::string> words;
  std::optional<std::string> threads;
  std::optional<std::string> runs = "3";
  std::optional<std::string> warmup = "1";
  bool show_output = false;
  bool json = false;
};

/// Nothing if Ctrl-C came: it reaches the command too, whose time and status then mean nothing.
std::optional<sample> run_unless(const std::atomic<bool>& interrupted, const arguments& given,
                                 std::size_t threads) {
  if (interrupted) return std::nullopt;
  try {
    const sample timed = run_once(given.words, threads, given.show_output);
    if (!interrupted) return timed;
  } catch (const run_failure& failure) {
    if (interrupted) return std::nullopt;
    std::cerr << failure.last_lines;
    throw;
  }
  return std::nullopt;
}

measurement measure(const arguments& given, const std::atomic<bool>& interrupted) {
  if (given.words.empty()) throw usage_error{"no command to run: try filch sweep -- ./program"};
  const std::uint64_t runs =
      typed{"--runs", *given.runs}.whole_number(*given.runs, "the number", 1, most_runs);
  const std::uint64_t warmup =
      typed{"--warmup", *given.warmup}.whole_number(*given.warmup, "the number", 0, most_runs);
  measurement measured{given.words, usable_cores(), {}};
  for (const std::size_t threads :
       given.threads ? parse_counts(*given.threads) : default_counts(measured.cores)) {
    measured.counts.push_back({threads, {}});
  }

  std::atomic<std::uint64_t> done{0};
  const progress_bar bar{"Sweeping", done,
                         given.show_output ? 0 : warmup + runs * measured.counts.size()};
  for (std::uint64_t i = 0; i < warmup; ++i, ++done) {
    run_unless(interrupted, given, measured.counts.front().threads);
  }
  // Each round tries every count, so a machine that drifts favours none.
  for (std::uint64_t round = 0; round < runs; ++round) {
    for (series& count : measured.counts) {
      const std::optional<sample> timed = run_unless(interrupted, given, count.threads);
      if (!timed) {
        for (series& each : measured.counts) each.runs.resize(round);
        measured.partial = true;
        return measured;
      }
      count.runs.push_back(*timed);
      ++done;
    }
  }
  return measured;
}

void print(const measurement& measured, bool json) {
  const std::size_t rounds = measured.counts.front().runs.size();
  if (rounds > 0) std::cout << (json ? as_json(measured) : as_text(measured));
  if (measured.partial) {
    std::cerr << "filch: interrupted after " + counted(rounds, "whole round") + '\n';
  }
}

int run(const arguments& given) {
  measurement measured;
  work_then_print(
      [&](const std::atomic<bool>& interrupted) { measured = measure(given, interrupted); },
      [&] { print(measured, given.json); });
  if (input_was_ignored()) {
    std::cerr << "filch: the command got no input: a pipe cannot be read again, so use < FILE\n";
  }
  return EXIT_SUCCESS;
}

}  // namespace

command describe() {
  const auto given = std::make_shared<arguments>();
  return {.name = "sweep",
          .summary = "Time a program at a range of FILCH_THREADS, and find the best",
          .parameters =
              {
                  {"COMMAND", &given->words, "...", "The program and its arguments, after --"},
                  {"--threads", &given->threads, "LIST",
                   "Counts, such as 1-4,8 (default: from 1 to twice the cores)"},
                  {"--runs", &given->runs, "N", "Timed runs at each count (default: 3)"},
                  {"--warmup", &given->warmup, "N", "Untimed runs before all others (default: 1)"},
                  {"--show-output", &given->show_output, "", "Pass its output to standard error"},
                  {"--json", &given->json, "", "Print JSON in place of the table and the chart"},
              },
          .run = [given] { return run(*given); },
          .footer = "Example: filch sweep --threads 1-8 -- ./render scene.txt",
          .flags_come_first = true};
}

}  // namespace cli::sweep
