#include "report/json_report.hpp"

#include <cmath>
#include <cstddef>
#include <utility>

#include "common/json.hpp"

namespace cli::report {
namespace {

double rounded(double value) { return std::round(value * 1000) / 1000; }

const std::string& name_of(const label& id) { return id.name.empty() ? id.site : id.name; }

json::object entry_for(const finding& f) {
  return {{"kind", std::string{fault_names[static_cast<std::size_t>(f.kind)]}},
          {"loss", rounded(f.loss)},
          {"name", name_of(f.culprit)},
          {"site", f.culprit.site},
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
          {"wait_ns", lock.wait},
          {"hold_ns", lock.hold},
          {"acquisitions", lock.acquisitions},
          {"contended", lock.contended}};
}

json::array list_of(const auto& items) {
  json::array list;
  list.reserve(items.size());
  for (const auto& item : items) list.emplace_back(entry_for(item));
  return list;
}

}  // namespace

std::string json_report(const analysis& a) {
  json::object speedups;
  json::object times;
  for (const prediction& point : a.curve) {
    speedups.emplace_back(std::to_string(point.cores), rounded(point.speedup));
    times.emplace_back(std::to_string(point.cores), point.time);
  }
  const json::object report{{"program", a.program},
                            {"workers", a.threads},
                            {"cpus", a.cores},
                            {"wall_ns", a.wall},
                            {"work_ns", a.work},
                            {"span_ns", a.span},
                            {"predicted_speedup", std::move(speedups)},
                            {"predicted_ns", std::move(times)},
                            {"judged_cores", a.judged_cores},
                            {"findings", list_of(a.findings)},
                            {"threads", list_of(a.workers)},
                            {"locks", list_of(a.locks)},
                            {"notes", json::array(a.notes.begin(), a.notes.end())}};
  return json_text(report) + '\n';
}

}  // namespace cli::report
