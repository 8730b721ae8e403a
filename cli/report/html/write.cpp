// The page is a fixed template and its data. Users' text reaches it only inside JSON, and its
// scripts show that only as text.

#include <initializer_list>
#include <string>
#include <string_view>

#include "common/json.hpp"
#include "common/text.hpp"
#include "report/html.hpp"
#include "report/html/page.hpp"

namespace cli::report {
namespace {

constexpr std::string_view data_mark = "<!-- data -->";

template <class Items, class Convert>
json::array each(const Items& items, Convert convert) {
  json::array converted;
  for (const auto& item : items) converted.emplace_back(convert(item));
  return converted;
}

json as_json(const label& id) {
  return json::object{{"name", printable(id.name)},
                      {"site", printable(id.site)},
                      {"function", printable(id.function)},
                      {"kind", printable(id.kind)}};
}

json as_json(const worker& thread) {
  return json::object{{"name", printable(thread.name)},
                      {"split", json::array(thread.split.begin(), thread.split.end())},
                      {"cpu", thread.cpu},
                      {"steals", thread.steals},
                      {"voluntary", thread.voluntary_switches},
                      {"forced", thread.forced_switches}};
}

json as_json(const lock_use& lock) {
  return json::object{{"id", as_json(lock.id)},      {"wait", lock.wait},
                      {"hold", lock.hold},           {"acquisitions", lock.acquisitions},
                      {"contended", lock.contended}, {"kind", printable(lock.kind)},
                      {"hasHolds", lock.has_holds}};
}

json as_json(const prediction& point) {
  return json::object{{"cores", point.cores}, {"time", point.time}, {"speedup", point.speedup}};
}

json as_json(const finding& found) {
  return json::object{{"kind", std::string{fault_names[static_cast<std::size_t>(found.kind)]}},
                      {"loss", found.loss},
                      {"title", printable(found.title)},
                      {"evidence", printable(found.evidence)},
                      {"advice", printable(found.advice)},
                      {"bars", json::array(found.bars.begin(), found.bars.end())}};
}

json as_json(const work_growth& site) {
  return json::object{{"id", as_json(site.id)}, {"few", site.few}, {"many", site.many}};
}

json as_json(const analysis& found) {
  const auto convert = [](const auto& item) { return as_json(item); };
  return json::object{
      {"program", printable(found.program)},
      {"threads", found.threads},
      {"cores", found.cores},
      {"judgedCores", found.judged_cores},
      {"wall", found.wall},
      {"work", found.work},
      {"span", found.span},
      {"activities", each(activity_names, [](std::string_view name) { return std::string{name}; })},
      {"labels", each(found.labels, convert)},
      {"workers", each(found.workers, convert)},
      {"locks", each(found.locks, convert)},
      {"curve", each(found.curve, convert)},
      {"findings", each(found.findings, convert)},
      {"busyCores", found.busy_cores},
      {"caveats", each(found.caveats, printable)},
      {"verdict", std::string{verdict_names[static_cast<std::size_t>(found.verdict)]}},
      {"summary", printable(found.summary)},
      {"comparedThreads", found.compared_threads ? json{*found.compared_threads} : json{}},
      {"growth", each(found.growth, convert)},
      {"mostSpeedup", found.most_speedup},
      {"curveTitle", found.curve_title},
      {"curveNote", found.curve_note}};
}

void put(std::FILE* out, std::string_view text) { std::fwrite(text.data(), 1, text.size(), out); }

/// With no '<' in it, nothing can end the element early.
void put_data(std::FILE* out, const char* kind, std::string_view text) {
  std::fprintf(out, R"(<script type="application/json" class="%s">)", kind);
  for (std::size_t at = 0; (at = text.find('<')) != std::string_view::npos;) {
    put(out, text.substr(0, at));
    put(out, "\\u003c");
    text.remove_prefix(at + 1);
  }
  put(out, text);
  put(out, "</script>\n");
}

/// Millions of rows as one flat array: a tree of `json` values would take ten times the memory.
class number_rows {
 public:
  void add(std::initializer_list<std::int64_t> row) {
    for (const std::int64_t number : row) {
      text_.append(text_.empty() ? "" : ",").append(std::to_string(number));
    }
  }
  std::string text() const { return '[' + text_ + ']'; }

 private:
  std::string text_;
};

std::string bars_of(const worker& thread) {
  number_rows rows;
  nanoseconds previous = 0;
  for (const bar& b : thread.bars) {
    rows.add({b.begin - previous, b.end - b.begin, b.depth, b.label, static_cast<int>(b.doing)});
    previous = b.begin;
  }
  return rows.text();
}

std::string mixed_of(const worker& thread) {
  number_rows rows;
  for (const mixed_stretch& m : thread.mixed)
    rows.add({m.begin, m.length, m.lock_wait, m.searching, m.blocked, m.preempted});
  return rows.text();
}

std::string steals_of(const analysis& found) {
  number_rows rows;
  for (const steal& s : found.steals) rows.add({s.made, s.taken, s.from, s.to});
  return rows.text();
}

}  // namespace

void write_html(std::FILE* out, const analysis& found) {
  const std::string_view page = page_template();
  const std::size_t mark = page.find(data_mark);
  put(out, page.substr(0, mark));
  put_data(out, "summary", json_text(as_json(found), -1));
  for (const worker& thread : found.workers) {
    put_data(out, "bars", bars_of(thread));
    put_data(out, "mixed", mixed_of(thread));
  }
  put_data(out, "steals", steals_of(found));
  put(out, page.substr(mark + data_mark.size()));
}

}  // namespace cli::report
