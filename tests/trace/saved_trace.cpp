#include "saved_trace.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

namespace filch::test {
namespace {

using nlohmann::json;

void insist(bool holds, const std::string& rule) {
  if (!holds) throw std::runtime_error("the trace breaks a rule: " + rule);
}

saved_trace::record record_of(const json& object) {
  saved_trace::record out;
  for (const auto& [name, value] : object.items()) {
    if (value.is_number()) out.numbers[name] = value;
    if (value.is_boolean()) out.numbers[name] = value.get<bool>() ? 1 : 0;
    if (value.is_string()) out.texts[name] = value;
  }
  return out;
}

std::vector<saved_trace::record> records_of(const json& table) {
  std::vector<saved_trace::record> out;
  for (const json& row : table) out.push_back(record_of(row));
  return out;
}

void check_nesting(const json& events) {
  std::map<int, std::vector<std::pair<std::int64_t, std::int64_t>>> tracks;  // start, -length
  const auto nanoseconds = [](const json& time) { return std::llround(time.get<double>() * 1000); };
  for (const json& each : events) {
    if (each.at("ph") != "X") continue;
    insist(each.at("dur") >= 0, "no slice ends before it starts");
    tracks[each.at("tid")].emplace_back(nanoseconds(each.at("ts")), -nanoseconds(each.at("dur")));
  }
  for (auto& [thread, slices] : tracks) {
    std::ranges::sort(slices);
    std::vector<std::int64_t> ends;
    for (const auto& [start, negated_length] : slices) {
      while (!ends.empty() && ends.back() <= start) ends.pop_back();
      insist(ends.empty() || start - negated_length <= ends.back(), "slices nest");
      ends.push_back(start - negated_length);
    }
  }
}

}  // namespace

saved_trace::saved_trace(const std::string& path) {
  const json file = json::parse(std::ifstream(path));
  const json& timeline = file.at("traceEvents");
  insist(timeline.at(0).at("name") == "filch_trace", "the first event names the format");
  insist(timeline.at(0).at("args").at("version") == 2, "the version is 2");
  check_nesting(timeline);
  for (const json& each : timeline) ++events[each.value("cat", "")];

  const json& tables = file.at("filch");
  header = record_of(tables);
  sites = records_of(tables.at("sites"));
  threads = records_of(tables.at("threads"));
  locks = records_of(tables.at("locks"));
  loops = records_of(tables.at("loops"));
  for (const record& each : threads) insist(each["spin_ns"] >= 0, "a thread's time adds up");
  for (const json& row : tables.at("chunks")) chunks.push_back({row[0], row[1], row[2]});

  std::vector<std::int64_t> free_from(threads.size());
  for (const json& row : tables.at("strands")) {
    const strand next{row[0], row[3],  row[4],  row[6],  row[7],  row[8],
                      row[9], row[11], row[12], row[13], row[14], row[5]};
    const std::int64_t start = row[1];
    const std::int64_t length = row[2];
    insist(
        next.span >= 0 && next.span <= (row[17] >= 2 ? length : next.work) && next.work <= length,
        "span, work, length");
    insist(std::exchange(free_from.at(row[0]), start + length) <= start, "strands do not overlap");
    insist(start + length <= header["complete_ns"], "strands end where the trace is complete");
    for (const std::size_t earlier : next.after) insist(earlier < strands.size(), "edges go back");
    strands.push_back(next);
  }
}

std::int64_t saved_trace::site(const std::string& name) const {
  for (std::size_t index = 0; index < sites.size(); ++index) {
    if (sites[index].texts.at("name") == name) return static_cast<std::int64_t>(index);
  }
  return -1;
}

bool saved_trace::follows(const std::string& later, const std::string& earlier) const {
  const std::int64_t from = site(earlier);
  const std::int64_t to = site(later);
  insist(from >= 0 && to >= 0, "it has the zones " + earlier + " and " + later);
  std::vector<bool> reached;
  for (const strand& each : strands) {
    const auto is_reached = [&](std::size_t index) -> bool { return reached[index]; };
    reached.push_back(each.zone == from || std::ranges::any_of(each.after, is_reached));
    if (reached.back() && each.zone == to) return true;
  }
  return false;
}

std::int64_t saved_trace::total(std::int64_t strand::* column) const {
  std::int64_t sum = 0;
  for (const strand& each : strands) sum += each.*column;
  return sum;
}

std::int64_t saved_trace::span() const {
  std::vector<std::int64_t> ends;
  for (const strand& each : strands) {
    std::int64_t start = 0;
    for (const std::size_t earlier : each.after) start = std::max(start, ends[earlier]);
    ends.push_back(start + each.span);
  }
  return *std::ranges::max_element(ends);
}

}  // namespace filch::test
