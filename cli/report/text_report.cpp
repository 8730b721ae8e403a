#include "report/text_report.hpp"

#include <algorithm>
#include <cstddef>
#include <sstream>
#include <string_view>
#include <utility>
#include <vector>

#include "common/table.hpp"
#include "common/text.hpp"
#include "report/wording.hpp"

namespace cli::report {
namespace {

constexpr std::size_t line_width = 80;
constexpr std::size_t most_threads = 16;
constexpr std::size_t most_sites = 5;

std::size_t characters_in(std::string_view text) {
  return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), [](char byte) {
    return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80;
  }));
}

/// `text` in lines that hang from the end of `lead`.
std::string paragraph(const std::string& text, const std::string& lead = "") {
  std::istringstream words{printable(text)};
  std::string lines = lead;
  std::size_t column = lead.size();
  for (std::string word; std::getline(words, word, ' ');) {
    if (column > lead.size()) {
      const bool fits = column + 1 + characters_in(word) <= line_width;
      lines.append(fits ? " " : "\n").append(fits ? 0 : lead.size(), ' ');
      column = fits ? column + 1 : lead.size();
    }
    lines += word;
    column += characters_in(word);
  }
  return lines + '\n';
}

/// The first column may hold users' text, and is set to the left.
std::string set_out(table rows) {
  std::vector<std::string> names;
  std::size_t width = 0;
  for (auto& cells : rows) {
    names.push_back(printable(std::exchange(cells.front(), "")));
    width = std::max(width, characters_in(names.back()));
  }
  const std::vector<std::string> lines = aligned(rows);
  std::string text;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    text.append(names[i]).append(width - characters_in(names[i]), ' ').append(lines[i]) += '\n';
  }
  return text;
}

std::string rest_of(std::size_t all, std::size_t shown) {
  return all > shown ? "... and " + std::to_string(all - shown) + " more, listed by --json\n" : "";
}

std::string findings_text(const analysis& a) {
  const std::string cores = counted(a.judged_cores, "core");
  if (a.findings.empty()) return paragraph(a.summary) + '\n';
  std::string text;
  for (std::size_t i = 0; i < a.findings.size(); ++i) {
    const finding& f = a.findings[i];
    const std::string share = f.loss < 0.01 ? "under 1%" : percent(f.loss);
    const bool as_run = f.kind == fault::oversubscription;
    text += paragraph(
        f.title + ": " + share + " of " + (as_run ? counted(a.cores, "core") : cores) + " wasted",
        std::to_string(i + 1) + ". ");
    text += paragraph(f.evidence, "   ") + paragraph(f.advice, "   Try: ") + '\n';
  }
  return text;
}

std::string caveats_text(const analysis& a) {
  std::string text;
  for (const std::string& each : a.caveats) text += paragraph(each, "Note: ");
  return text.empty() ? text : text + '\n';
}

std::string scaling_text(const analysis& a) {
  table rows{{"Cores"}, {a.curve_title}};
  for (const prediction& point : a.curve) {
    rows[0].push_back(std::to_string(point.cores));
    rows[1].push_back(speedup_text(point.speedup));
  }
  return paragraph("Work " + time_text(a.work) + ", critical path " + time_text(a.span) + ". " +
                   a.curve_note) +
         set_out(rows);
}

std::string growth_text(const analysis& a) {
  if (a.growth.empty() || !a.compared_threads) return "";
  table rows{{"Own work of", "On " + counted(*a.compared_threads, "thread"),
              "On " + std::to_string(a.threads), "Growth"}};
  for (std::size_t i = 0; i < std::min(a.growth.size(), most_sites); ++i) {
    const auto& [id, few, many] = a.growth[i];
    rows.push_back(
        {short_name(id), time_text(few), time_text(many), fixed_point(ratio(many, few), 2) + "x"});
  }
  return '\n' + set_out(rows) + rest_of(a.growth.size(), most_sites);
}

std::string threads_text(const analysis& a) {
  table rows{
      {"Thread", "Working", "Lock wait", "Searching", "Blocked", "Preempted", "Idle", "Steals"}};
  std::uint64_t voluntary = 0;
  std::uint64_t forced = 0;
  double preempted = 0;
  for (const worker& w : a.workers) {
    voluntary += w.voluntary_switches;
    forced += w.forced_switches;
    preempted += static_cast<double>(w.time(activity::preempted));
    if (rows.size() > most_threads) continue;
    rows.push_back({short_name({w.name, ""})});
    for (const nanoseconds part : w.split) rows.back().push_back(percent(ratio(part, a.wall)));
    rows.back().push_back(std::to_string(w.steals));
  }
  return set_out(rows) + rest_of(a.workers.size(), most_threads) +
         paragraph("Context switches: " + std::to_string(voluntary) + " voluntary, " +
                   std::to_string(forced) + " forced. Work waited " + time_text(preempted) +
                   " for a core.");
}

std::string locks_text(const analysis& a) {
  if (a.locks.empty()) return "";
  table rows{{"Lock", "Waited", "Held", "Taken", "Contended"}};
  for (std::size_t i = 0; i < std::min(a.locks.size(), most_sites); ++i) {
    const lock_use& lock = a.locks[i];
    rows.push_back({short_name(lock.id), time_text(lock.wait),
                    lock.has_holds ? time_text(lock.hold) : "?", std::to_string(lock.acquisitions),
                    percent(ratio(lock.contended, lock.acquisitions))});
  }
  return '\n' + set_out(rows) + rest_of(a.locks.size(), most_sites);
}

}  // namespace

std::string text_report(const analysis& a) {
  const std::string compared = a.compared_threads ? " It is compared with a run on " +
                                                        counted(*a.compared_threads, "thread") + "."
                                                  : "";
  return paragraph(short_name({a.program, ""}) + " ran for " + time_text(a.wall) + " with " +
                   counted(a.threads, "thread") + " on " + counted(a.cores, "core") + "." +
                   compared) +
         '\n' + caveats_text(a) + findings_text(a) + scaling_text(a) + growth_text(a) + '\n' +
         threads_text(a) + locks_text(a);
}

}  // namespace cli::report
