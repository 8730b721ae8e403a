#include "sweep/summary.hpp"

#include <algorithm>
#include <cmath>

#include "common/table.hpp"

namespace cli::sweep {
namespace {

// More threads must be faster by more than this to count as better.
constexpr double tie = 0.03;
constexpr std::size_t bar_width = 24;

/// The medians at one count, and how they compare with the first count's.
struct row {
  std::size_t threads;
  seconds wall;
  seconds cpu;
  long forced_switches;
  double spread;  // From the fastest run to the slowest, over the median.
  double speedup = 1;
  double efficiency = 1;
};

template <class T>
T median(std::vector<sample> runs, T sample::* field) {
  std::sort(runs.begin(), runs.end(),
            [&](const sample& a, const sample& b) { return a.*field < b.*field; });
  return (runs[(runs.size() - 1) / 2].*field + runs[runs.size() / 2].*field) / 2;
}

std::vector<row> rows_of(const measurement& measured) {
  std::vector<row> rows;
  for (const auto& [threads, runs] : measured.counts) {
    const auto [fastest, slowest] = std::ranges::minmax(runs, {}, &sample::wall);
    const seconds wall = median(runs, &sample::wall);
    rows.push_back({threads, wall, median(runs, &sample::cpu),
                    median(runs, &sample::forced_switches), (slowest.wall - fastest.wall) / wall});
    row& added = rows.back();
    added.speedup = rows.front().wall / wall;
    added.efficiency =
        added.speedup * static_cast<double>(rows.front().threads) / static_cast<double>(threads);
  }
  return rows;
}

row best_of(const std::vector<row>& rows) {
  const seconds least = std::ranges::min(rows, {}, &row::wall).wall;
  return *std::ranges::find_if(rows, [&](const row& r) { return r.wall <= least * (1 + tie); });
}

// For a command that does not show what it reads, only a change far beyond noise counts. A busy
// machine changes times, but cannot give one thread more than a core.
bool had_effect(const measurement& measured, const std::vector<row>& rows) {
  if (!measured.variable.empty() || rows.size() == 1) return true;
  const auto busy_cores = [](const row& r) { return std::max(r.cpu / r.wall, 1.0); };
  const auto [least, most] = std::ranges::minmax(rows, {}, busy_cores);
  const auto [fastest, slowest] = std::ranges::minmax(rows, {}, &row::wall);
  const bool is_asleep = slowest.cpu < slowest.wall / 4;
  return busy_cores(most) > 1.2 * busy_cores(least) ||
         (is_asleep && slowest.wall > 1.5 * fastest.wall + seconds{0.05});
}

std::string times(double ratio) { return fixed_point(ratio, 2) + "x"; }

std::string bar(double value, double most) {
  const double share = most > 0 ? value / most : 0;
  std::string drawn(static_cast<std::size_t>(std::lround(share * bar_width)), '#');
  drawn.resize(bar_width, ' ');
  return drawn;
}

std::string heading(std::string text) {
  text.resize(bar_width, ' ');
  return text;
}

/// The lines of `cells`, which has a heading and then one line for each of `rows`.
std::string marked(const table& cells, const std::vector<row>& rows, std::size_t best) {
  const std::vector<std::string> lines = aligned(cells);
  std::string text;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const bool is_best = i > 0 && rows[i - 1].threads == best;
    const std::string line = lines[i] + (is_best ? "  <- best" : "");
    text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
  }
  return text;
}

std::string table_of(const std::vector<row>& rows, std::size_t best) {
  table cells{
      {"threads", "time", "spread", "speed-up", "efficiency", "CPU time", "forced switches"}};
  for (const row& r : rows) {
    cells.push_back({std::to_string(r.threads), duration_text(r.wall), percent(r.spread),
                     times(r.speedup), percent(r.efficiency), duration_text(r.cpu),
                     std::to_string(r.forced_switches)});
  }
  return marked(cells, rows, best);
}

std::string chart_of(const std::vector<row>& rows, std::size_t best) {
  const double most_speedup = std::ranges::max(rows, {}, &row::speedup).speedup;
  const double most_cpu = std::ranges::max(rows, {}, &row::cpu).cpu.count();
  table cells{{"threads", heading("speed-up"), heading("CPU time")}};
  for (const row& r : rows) {
    cells.push_back(
        {std::to_string(r.threads), bar(r.speedup, most_speedup), bar(r.cpu.count(), most_cpu)});
  }
  return marked(cells, rows, best);
}

std::string verdict(const measurement& measured, const std::vector<row>& rows) {
  if (!had_effect(measured, rows)) {
    return "The setting had no effect: the command kept about as many cores busy at every count, "
           "and\n"
           "shows no sign of reading FILCH_THREADS, OMP_NUM_THREADS or RAYON_NUM_THREADS.\n";
  }
  const row& base = rows.front();
  const row best = best_of(rows);
  std::string text = "Best: " + (measured.variable.empty()
                                     ? counted(best.threads, "thread")
                                     : measured.variable + '=' + std::to_string(best.threads));
  if (best.threads != base.threads) {
    text += ", " + times(best.speedup) + " as fast as " + counted(base.threads, "thread");
    if (base.cpu.count() > 0) text += " for " + times(best.cpu / base.cpu) + " the CPU time";
  } else if (rows.size() > 1) {
    text += ". More threads did not help";
  }
  text += ".\n";
  const bool too_close = std::ranges::any_of(rows, [&](const row& r) {
    const double gap = std::abs(r.wall / best.wall - 1);
    return r.threads != best.threads && gap > tie && gap < std::max(r.spread, best.spread) / 2;
  });
  if (too_close) text += "Runs differ by more than the counts do: raise --runs to be sure.\n";
  return text;
}

}  // namespace

std::string as_text(const measurement& measured) {
  const std::vector<row> rows = rows_of(measured);
  const std::size_t best = had_effect(measured, rows) ? best_of(rows).threads : 0;
  std::string text = "Command:";
  for (const std::string& word : measured.command) {
    const bool plain = !word.empty() && word.find(' ') == std::string::npos;
    text.append(" ").append(printable(plain ? word : in_quotes(word)));
  }
  return text + "\nMedians of " + counted(measured.counts.front().runs.size(), "run") +
         " at each count, on " + counted(measured.cores, "core") + "\n\n" + table_of(rows, best) +
         '\n' + chart_of(rows, best) + '\n' + verdict(measured, rows);
}

json::object as_json(const measurement& measured) {
  const auto ns = [](seconds time) { return std::llround(time.count() * 1e9); };
  const std::vector<row> rows = rows_of(measured);
  json::array results;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    json::array runs;
    for (const sample& run : measured.counts[i].runs) {
      runs.emplace_back(json::object{{"wall_ns", ns(run.wall)},
                                     {"cpu_ns", ns(run.cpu)},
                                     {"forced_switches", run.forced_switches}});
    }
    const row& r = rows[i];
    results.emplace_back(json::object{{"threads", r.threads},
                                      {"wall_ns", ns(r.wall)},
                                      {"cpu_ns", ns(r.cpu)},
                                      {"forced_switches", r.forced_switches},
                                      {"speedup", r.speedup},
                                      {"efficiency", r.efficiency},
                                      {"runs", runs}});
  }
  return json::object{{"command", json::array(measured.command.begin(), measured.command.end())},
                      {"cores", measured.cores},
                      {"best_threads", best_of(rows).threads},
                      {"had_effect", had_effect(measured, rows)},
                      {"variable", measured.variable},
                      {"partial", measured.partial},
                      {"results", results}};
}

}  // namespace cli::sweep
