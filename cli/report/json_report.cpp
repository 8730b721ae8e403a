#include "report/json_report.hpp"

#include <cmath>
#include <cstddef>
#include <utility>

namespace cli::report {
namespace {

double rounded(double value) { return std::round(value * 1000) / 1000; }

const std::string& name_of(const label& id) { return id.name.empty() ? id.site : id.name; }

json::object entry_for(const finding& f) {
  return {{"kind", std::string{fault_names[static_cast<std::size_t>(f.kind)]}},
          {"loss", rounded(f.loss)},
          {"name", name_of(f.culprit)},
          {"site", f.culprit.site},
          {"function", f.culprit.function},
          {"title", f.title},
          {"evidence", f.evidence},
          {"advice", f.advice}};
}

json::object entry_for(const worker& w) {
  json::object entry{{"name", w.name}};
  for (std::size_t i = 0; i < w.split.size(); ++i) {
    entry.emplace_back(std::string{activity_names[i]} + "_ns", w.split[i]);
  }
  entry.emplace_back("cpu_ns", w.cpu);
  entry.emplace_back("steals", w.steals);
  entry.emplace_back("voluntary_switches", w.voluntary_switches);
  entry.emplace_back("forced_switches", w.forced_switches);
  return entry;
}

json::object entry_for(const lock_use& lock) {
  return {{"name", name_of(lock.id)},
          {"site", lock.id.site},
          {"function", lock.id.function},
          {"kind", lock.kind},
          {"wait_ns", lock.wait},
          {"hold_ns", lock.hold},
          {"acquisitions", lock.acquisitions},
          {"contended", lock.contended}};
}

json::object entry_for(const work_growth& each) {
  return {{"name", name_of(each.id)},
          {"site", each.id.site},
          {"function", each.id.function},
          {"few_ns", each.few},
          {"many_ns", each.many}};
}

json::array list_of(const auto& items) {
  json::array list;
  list.reserve(items.size());
  for (const auto& item : items) list.emplace_back(entry_for(item));
  return list;
}

}  // namespace

json json_report(const analysis& a) {
  json::object speedups;
  json::object times;
  for (const prediction& point : a.curve) {
    speedups.emplace_back(std::to_string(point.cores), rounded(point.speedup));
    times.emplace_back(std::to_string(point.cores), point.time);
  }
  const json::array caveats(a.caveats.begin(), a.caveats.end());
  json::array notes = caveats;
  notes.emplace_back(a.curve_note);
  return json::object{{"program", a.program},
                      {"workers", a.threads},
                      {"cpus", a.cores},
                      {"wall_ns", a.wall},
                      {"work_ns", a.work},
                      {"span_ns", a.span},
                      {"prediction", a.compared_threads ? "compared" : "upper_bound"},
                      {"predicted_speedup", std::move(speedups)},
                      {"predicted_ns", std::move(times)},
                      {"judged_cores", a.judged_cores},
                      {"caveats", caveats},
                      {"verdict", std::string{verdict_names[static_cast<std::size_t>(a.verdict)]}},
                      {"summary", a.summary},
                      {"findings", list_of(a.findings)},
                      {"compared_workers", a.compared_threads ? json{*a.compared_threads} : json{}},
                      {"work_growth", list_of(a.growth)},
                      {"threads", list_of(a.workers)},
                      {"locks", list_of(a.locks)},
                      {"notes", std::move(notes)}};
}

}  // namespace cli::report
