#include "sweep/command.hpp"

#include <algorithm>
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
#include "report/json_report.hpp"
#include "sweep/counts.hpp"
#include "sweep/recording.hpp"
#include "sweep/setting.hpp"
#include "sweep/summary.hpp"

namespace cli::sweep {
namespace {

constexpr std::uint64_t most_runs = 10'000;
constexpr std::uint64_t most_recordings = 9;  // at each count

struct arguments {
  std::vector<std::string> words;
  std::optional<std::string> threads;
  std::optional<std::string> runs = "3";
  std::optional<std::string> warmup = "1";
  bool show_output = false;
  bool json = false;
  bool report = false;
  std::optional<std::string> html;
};

class sweep {
 public:
  explicit sweep(const arguments& given)
      : given_{given}, measured_{given.words, usable_cores(), {}} {
    if (given.words.empty()) throw usage_error{"no command to run: try filch sweep -- ./program"};
    runs_ = typed{"--runs", *given.runs}.whole_number(*given.runs, "the number", 1, most_runs);
    warmup_ =
        typed{"--warmup", *given.warmup}.whole_number(*given.warmup, "the number", 0, most_runs);
    const std::vector<std::size_t> counts =
        given.threads ? parse_counts(*given.threads) : default_counts(measured_.cores);
    for (const std::size_t threads : counts) measured_.counts.push_back({threads, {}});
    measured_.variable = variable_read_by(given.words);
    if (given.report || given.html) {
      recording_ = plan_recording(counts, measured_.cores, std::min(runs_, most_recordings));
      request_.emplace(report::flags{.html = given.html, .cores = {}}, std::vector<std::string>{});
    }
  }

  void measure(const std::atomic<bool>& interrupted) {
    const std::uint64_t steps =
        warmup_ + runs_ * measured_.counts.size() + (request_ ? 2 * recording_.rounds : 0);
    std::atomic<std::uint64_t> done{0};
    const progress_bar bar{"Sweeping", done, given_.show_output ? 0 : steps};
    const runner run = [&](const std::vector<std::string>& words, std::size_t threads) {
      const std::optional<sample> timed = run_unless(interrupted, words, threads);
      ++done;
      return timed;
    };
    time_counts(run);
    if (request_ && !measured_.partial)
      found_ = record_and_compare(given_.words, recording_, run, *request_);
  }

  void print() const {
    const std::size_t rounds = measured_.counts.front().runs.size();
    if (rounds > 0 && given_.json) {
      json::object all = as_json(measured_);
      if (found_) all.emplace_back("report", report::json_report(*found_));
      std::cout << json_text(all) << '\n';
    } else if (rounds > 0) {
      std::cout << as_text(measured_);
      if (found_ && request_) std::cout << '\n' << request_->as_text(*found_);
    }
    if (measured_.partial) {
      std::cerr << "filch: interrupted after " + counted(rounds, "whole round") + '\n';
    }
  }

 private:
  /// Nothing if Ctrl-C came: it reaches the command too, whose time and status then mean nothing.
  std::optional<sample> run_unless(const std::atomic<bool>& interrupted,
                                   const std::vector<std::string>& words,
                                   std::size_t threads) const {
    if (interrupted) return std::nullopt;
    try {
      const sample timed = run_once(words, threads, given_.show_output);
      if (!interrupted) return timed;
    } catch (const run_failure& failure) {
      if (interrupted) return std::nullopt;
      std::cerr << failure.last_lines;
      throw;
    }
    return std::nullopt;
  }

  // Each round tries every count, so a machine that drifts favours none.
  void time_counts(const runner& run) {
    for (std::uint64_t i = 0; i < warmup_; ++i) run(given_.words, measured_.counts.front().threads);
    for (std::uint64_t round = 0; round < runs_; ++round) {
      for (series& count : measured_.counts) {
        const std::optional<sample> timed = run(given_.words, count.threads);
        if (!timed) {
          for (series& each : measured_.counts) each.runs.resize(round);
          measured_.partial = true;
          return;
        }
        count.runs.push_back(*timed);
      }
    }
  }

  const arguments& given_;
  std::uint64_t runs_ = 0;
  std::uint64_t warmup_ = 0;
  measurement measured_;
  recording_plan recording_;
  std::optional<report::request> request_;
  std::optional<report::analysis> found_;
};

int run(const arguments& given) {
  sweep job{given};
  work_then_print([&](const std::atomic<bool>& interrupted) { job.measure(interrupted); },
                  [&] { job.print(); });
  if (input_was_ignored()) {
    std::cerr << "filch: the command got no input: a pipe cannot be read again, so use < FILE\n";
  }
  return EXIT_SUCCESS;
}

}  // namespace

command describe() {
  const auto given = std::make_shared<arguments>();
  return {.name = "sweep",
          .summary = "Time a program with a range of threads, and find the best",
          .parameters =
              {
                  {"COMMAND", &given->words, "...", "The program and its arguments, after --"},
                  {"--threads", &given->threads, "LIST",
                   "Counts, such as 1-4,8 (default: from 1 to twice the cores)"},
                  {"--runs", &given->runs, "N", "Timed runs at each count (default: 3)"},
                  {"--warmup", &given->warmup, "N", "Untimed runs before all others (default: 1)"},
                  {"--show-output", &given->show_output, "", "Pass its output to standard error"},
                  {"--report", &given->report, "", "Then record two counts, and compare them"},
                  {"--html", &given->html, "FILE", "The same, and write that report's page"},
                  {"--json", &given->json, "", "Print JSON in place of the table and the chart"},
              },
          .run = [given] { return run(*given); },
          .footer = "Example: filch sweep --threads 1-8 -- ./render scene.txt",
          .flags_come_first = true};
}

}  // namespace cli::sweep
