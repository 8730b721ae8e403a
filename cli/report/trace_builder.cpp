#include "report/trace_builder.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "common/text.hpp"
#include "report/wording.hpp"

namespace cli::report {
namespace {

using type = json_field::type;

// Whole numbers up to here are exact in a double, and 512 of them can be added in 63 bits.
constexpr double largest_exact = 0x1p53;
constexpr double widest_range = 0x1p64;
constexpr nanoseconds largest_total = nanoseconds{1} << 60;
constexpr std::string_view header_prefix = "filch.";

/// The fields of one record, by key or by column, checked as they are read.
class fields {
 public:
  fields(const json_record& record, std::string_view table, std::size_t index)
      : record_{record}, table_{table}, index_{index} {}

  double number(std::string_view key, double most = largest_exact) const {
    return checked(record_.find(key), key, 0, most);
  }
  double number(std::size_t column, double most = largest_exact) const {
    return checked(at(column), "a column", 0, most);
  }
  nanoseconds time(auto key) const { return std::llround(number(key)); }
  nanoseconds microseconds(std::string_view key) const {
    return std::llround(number(key, largest_exact / 1000) * 1000);
  }
  std::uint64_t count(auto key) const { return static_cast<std::uint64_t>(number(key)); }

  /// For what version 1 lacks.
  bool has(std::string_view key) const { return record_.find(key) != nullptr; }
  bool has(std::size_t column) const { return at(column) != nullptr; }
  double number_or_zero(std::string_view key) const {
    return has(key) ? number(key, widest_range) : 0;
  }
  std::string text_or(std::string_view key, const char* usual) const {
    return has(key) ? text(key) : usual;
  }

  row reference(std::string_view key) const { return as_row(record_.find(key), key); }
  row reference(std::size_t column) const { return as_row(at(column), "a column"); }

  const std::string& text(std::string_view key) const {
    const json_field* const field = record_.find(key);
    if (field == nullptr || field->is != type::text) fail(std::string{key} + " is not text");
    return field->text;
  }

  const std::vector<double>& list(std::size_t column) const {
    const json_field* const field = at(column);
    if (field == nullptr || field->is != type::list) fail("a column is not an array");
    return field->list;
  }

  [[noreturn]] void fail(const std::string& what) const {
    const std::string place = index_ == none ? "" : "[" + std::to_string(index_) + "]";
    throw bad_trace{"is damaged: in " + std::string{table_} + place + ", " + what};
  }

 private:
  const json_field* at(std::size_t column) const {
    return column < record_.size() ? &record_[column] : nullptr;
  }

  double checked(const json_field* field, std::string_view name, double least, double most) const {
    if (field == nullptr) fail(std::string{name} + " is missing");
    if (field->is != type::number) fail(std::string{name} + " is not a number");
    if (field->number < least || field->number > most) {
      fail(std::string{name} + " is out of range: " + shortest(field->number));
    }
    return field->number;
  }

  row as_row(const json_field* field, std::string_view name) const {
    const double value = checked(field, name, -1, none - 1);
    return value < 0 ? none : static_cast<row>(value);
  }

  const json_record& record_;
  std::string_view table_;
  std::size_t index_;
};

bool has_text(const json_record& record, std::string_view key, std::string_view text) {
  const json_field* const field = record.find(key);
  return field != nullptr && field->is == type::text && field->text == text;
}

void check_version(const json_field* version) {
  if (version == nullptr || version->is != type::number || version->number < 1) {
    throw bad_trace{"is damaged: its format version is missing or not a number"};
  }
  if (version->number > newest_version) {
    throw bad_trace{"has format version " + shortest(version->number) +
                    ", and this filch reads up to version " + std::to_string(newest_version) +
                    ". Use a newer filch"};
  }
}

/// Nothing for a category of some later release.
std::optional<activity> activity_of(std::string_view category) {
  using enum activity;
  constexpr std::array<std::pair<std::string_view, activity>, 13> known{{{"summed", working},
                                                                         {"chunk", working},
                                                                         {"task", working},
                                                                         {"fork", working},
                                                                         {"loop", working},
                                                                         {"node", working},
                                                                         {"stage", working},
                                                                         {"zone", working},
                                                                         {"wait", searching},
                                                                         {"spin", searching},
                                                                         {"park", idle},
                                                                         {"blocking", blocked},
                                                                         {"lock_wait", lock_wait}}};
  for (const auto& [name, doing] : known) {
    if (name == category) return doing;
  }
  return std::nullopt;
}

site site_from(const fields& in) {
  return {in.text("kind"),
          in.text("name"),
          in.text("file"),
          in.count("line"),
          in.text_or("function", ""),
          in.text_or("module", ""),
          in.text_or("api", "c++"),
          in.number_or_zero("limit"),
          in.number_or_zero("summed_calls"),
          in.number_or_zero("summed_ns")};
}

traced_thread thread_from(const fields& in) {
  traced_thread thread;
  thread.name = in.text("name");
  thread.spin = in.time("spin_ns");
  thread.cpu = in.time("cpu_ns");
  thread.voluntary_switches = in.count("voluntary_switches");
  thread.forced_switches = in.count("forced_switches");
  return thread;
}

traced_lock lock_from(const fields& in) {
  return {in.reference("site"),       in.count("acquisitions"), in.count("contended"),
          in.time("wait_ns"),         in.time("hold_ns"),       in.time("busiest_hold_ns"),
          in.text_or("kind", "mutex")};
}

traced_loop loop_from(const fields& in) {
  return {in.reference("site"),
          in.text("schedule"),
          in.number("items", widest_range),
          std::max(in.number("grain", widest_range), 1.0),
          in.number("max_threads", widest_range),
          in.reference("before"),
          in.reference("next")};
}

chunk chunk_from(const fields& in) {
  enum column : std::size_t { loop, first, items };
  return {in.reference(loop), in.number(first, widest_range), in.number(items, widest_range)};
}

/// In version 1 a bar has only a title: its site's name, or else the file's name and the line.
void name_bars(trace& t) {
  std::map<std::pair<std::string, std::string>, row> by_title;
  for (row i = 0; i < t.sites.size() && t.version == 1; ++i) {
    const site& each = t.sites[i];
    const std::string file = each.file.substr(each.file.find_last_of("/\\") + 1);
    const std::string place = file.empty() ? each.kind : file + ':' + std::to_string(each.line);
    by_title.try_emplace({each.kind, each.name.empty() ? place : each.name}, i);
  }
  for (std::size_t i = 0; i < t.labels.size(); ++i) {
    const std::string kind = t.labels[i].kind;
    const char* const whole = kind == "chunk"       ? "loop"
                              : kind == "lock_wait" ? "lock"
                                                    : kind.c_str();
    if (const auto found = by_title.find({whole, t.labels[i].name}); found != by_title.end()) {
      t.label_sites[i] = found->second;
    }
    if (t.label_sites[i] == none) continue;
    t.labels[i] = label_of(t, t.label_sites[i]);
    t.labels[i].kind = kind;
  }
}

}  // namespace

bad_trace foreign_trace() {
  return bad_trace{"is not a filch trace. Record one with FILCH_TRACE=run.json ./program"};
}

void trace_builder::scalar(const json_field& value) {
  if (!value.key.starts_with(header_prefix)) return;
  const std::string_view key = std::string_view{value.key}.substr(header_prefix.size());
  if (key == "version") {
    check_version(&value);
    recognized_ = has_version_ = true;
    if (!early_damage_.empty()) throw bad_trace{early_damage_};
  }
  if (key.find('.') != std::string_view::npos) return;  // inside an object of some later release
  if (header_.is_full()) throw bad_trace{"is damaged: its \"filch\" object has too many members"};
  json_field& kept = header_.add(key, value.is);
  kept.number = value.number;
  kept.text = value.text;
}

void trace_builder::element(std::string_view path, const json_record& record) {
  if (path == "traceEvents") return add_event(record);
  if (!path.starts_with(header_prefix) || !early_damage_.empty()) return;
  try {
    add_row(path, record);
  } catch (const bad_trace& damage) {
    if (has_version_) throw;
    early_damage_ = damage.what();
  }
}

void trace_builder::add_row(std::string_view path, const json_record& record) {
  const auto add_to = [&](auto& table, auto convert) {
    recognized_ = true;
    table.push_back(convert(fields{record, path, table.size()}));
  };
  if (path == "filch.strands") return add_strand(record);
  if (path == "filch.chunks") return add_to(trace_.chunks, chunk_from);
  if (path == "filch.loops") return add_to(trace_.loops, loop_from);
  if (path == "filch.sites") return add_to(trace_.sites, site_from);
  if (path == "filch.threads") return add_to(trace_.threads, thread_from);
  if (path == "filch.locks") return add_to(trace_.locks, lock_from);
  if (path == "filch.ran_out_of" && record.size() == 1) trace_.ran_out_of.push_back(record[0].text);
}

void trace_builder::add_event(const json_record& record) {
  const json_field* const phase = record.find("ph");
  const std::string_view ph = phase != nullptr ? phase->text : std::string_view{};
  if (ph == "M" && has_text(record, "name", "filch_trace")) {
    check_version(record.find("args.version"));
    recognized_ = has_version_ = true;
  }
  if (!recognized_) throw foreign_trace();
  if (ph == "X" && bars_ == timeline::keep) add_bar(record);
  if ((ph == "s" || ph == "f") && has_text(record, "cat", "steal"))
    add_steal_end(record, ph == "f");
  ++events_;
}

void trace_builder::add_bar(const json_record& record) {
  const fields in{record, "traceEvents", events_};
  const std::optional<activity> doing = activity_of(in.text("cat"));
  if (!doing) return;
  const std::string& name = in.text(in.text("name").empty() ? "cat" : "name");
  const row site = in.has("args.site") ? in.reference("args.site") : none;
  const auto [entry, is_new] =
      labels_.try_emplace({site, in.text("cat"), site == none ? name : ""},
                          static_cast<std::uint32_t>(trace_.labels.size()));
  if (is_new) {
    trace_.labels.push_back({name, "", "", in.text("cat")});
    trace_.label_sites.push_back(site);
  }
  const nanoseconds begin = in.microseconds("ts");
  tracks_[in.count("tid")].bars.push_back(
      {begin, begin + in.microseconds("dur"), entry->second, 0, *doing});
}

void trace_builder::add_steal_end(const json_record& record, bool is_thief) {
  const fields in{record, "traceEvents", events_};
  const std::uint64_t tid = in.count("tid");
  tracks_[tid].steals += is_thief ? 1 : 0;
  const json_field* const id = record.find("id");
  if (bars_ == timeline::skip || id == nullptr) return;
  arrow& both = arrows_[id->is == type::text ? id->text : shortest(id->number)];
  (is_thief ? both.to : both.from) = tid;
  (is_thief ? both.taken : both.made) = in.microseconds("ts");
}

void trace_builder::add_strand(const json_record& record) {
  // clang-format off
  enum column : std::size_t { thread, start, length, work, span, after, site, zone, chunk, forks,
                              fork_site, lock_wait, asleep, lock, lock_hold, idle, calls, kind };
  // clang-format on
  const std::size_t index = trace_.strands.size();
  const fields in{record, "filch.strands", index};
  recognized_ = true;

  strand s;
  s.thread = in.reference(thread);
  s.site = in.reference(site);
  s.zone = in.reference(zone);
  s.chunk = in.reference(chunk);
  s.fork_site = in.reference(fork_site);
  s.forks = in.count(forks);
  s.start = in.time(start);
  s.length = in.time(length);
  // The parts come from different clocks, so each is held within its whole.
  s.lock_wait = std::min(in.time(lock_wait), s.length);
  s.work = std::min(in.time(work), s.length - s.lock_wait);
  if (in.has(kind) && record[kind].is == type::number && record[idle].is == type::number) {
    s.idle = std::min(in.time(idle), s.length - s.lock_wait - s.work);
    s.calls = in.count(calls);
    s.role = in.count(kind) <= 3 ? static_cast<role>(in.count(kind)) : role::plain;
  }
  s.span = std::min(std::max(in.time(span), nanoseconds{1}), s.is_sum() ? s.length : s.work);
  s.asleep = std::min(in.time(asleep), s.work);
  s.lock = in.reference(lock);
  s.lock_hold = std::min(in.time(lock_hold), s.work);
  total_length_ += s.length;
  if (total_length_ > largest_total) in.fail("the lengths add up to more than any run could take");

  s.after_begin = static_cast<std::uint32_t>(trace_.edges.size());
  for (const double earlier : in.list(after)) {
    const bool is_earlier = earlier >= 0 && earlier < static_cast<double>(index);
    if (!is_earlier) in.fail("it follows a strand that is not an earlier one");
    trace_.edges.push_back(static_cast<row>(earlier));
    ++s.after_count;
  }
  trace_.strands.push_back(s);
}

void trace_builder::read_header() {
  if (header_.size() == 0) throw bad_trace{"is damaged: it has events but no \"filch\" object"};
  check_version(header_.find("version"));
  const fields in{header_, "filch", none};
  constexpr double most_threads = 1 << 20;
  trace_.duration = in.time("duration_ns");
  trace_.complete = std::min(in.time("complete_ns"), trace_.duration);
  trace_.dropped = in.count("dropped");
  trace_.workers = std::max(static_cast<unsigned>(in.number("workers", most_threads)), 1U);
  trace_.cpus = std::max(static_cast<unsigned>(in.number("cpus", most_threads)), 1U);
  if (header_.find("program") != nullptr) trace_.program = in.text("program");
  trace_.version = static_cast<int>(in.number("version"));
  if (trace_.version == 1) return;
  trace_.signal = static_cast<int>(std::min(in.number_or_zero("signal"), 255.0));
  trace_.has_every_lock = in.number_or_zero("every_lock") != 0;
  trace_.summed_elsewhere = in.number_or_zero("summed_elsewhere_ns");
}

void trace_builder::check_references() const {
  const auto check = [](row index, const auto& table, const char* name, bool may_be_none = true) {
    if (index < table.size() || (index == none && may_be_none)) return;
    throw bad_trace{std::string{"is damaged: it refers to a row that filch."} + name + " lacks"};
  };
  for (const strand& s : trace_.strands) {
    check(s.thread, trace_.threads, "threads", false);
    for (const row named : {s.site, s.zone, s.fork_site}) check(named, trace_.sites, "sites");
    check(s.chunk, trace_.chunks, "chunks");
    check(s.lock, trace_.locks, "locks");
  }
  for (const row named : trace_.label_sites) check(named, trace_.sites, "sites");
  for (const chunk& c : trace_.chunks) check(c.loop, trace_.loops, "loops");
  for (const traced_lock& lock : trace_.locks) check(lock.site, trace_.sites, "sites");
  for (const traced_loop& loop : trace_.loops) {
    check(loop.site, trace_.sites, "sites");
    for (const row edge : {loop.before, loop.next}) check(edge, trace_.strands, "strands");
  }
}

// Version 1 lets a writer add columns, which need not mean what they do in version 2.
void trace_builder::forget_later_members() {
  for (strand& s : trace_.strands) {
    s.idle = 0;
    s.calls = 0;
    s.role = role::plain;
    s.span = std::min(s.span, s.work);
  }
}

trace trace_builder::finish() {
  if (!recognized_) throw foreign_trace();
  read_header();
  check_references();
  if (trace_.version == 1) forget_later_members();
  trace_.has_timeline = bars_ == timeline::keep;
  name_bars(trace_);
  for (auto& [tid, events] : tracks_) {
    if (tid == 0 || tid > trace_.threads.size()) {
      throw bad_trace{"is damaged: it has events of a thread that filch.threads lacks"};
    }
    trace_.threads[tid - 1].bars = std::move(events.bars);
    trace_.threads[tid - 1].steals = events.steals;
  }
  for (const auto& [id, both] : arrows_) {
    if (both.from == 0 || both.to == 0) continue;
    trace_.steals.push_back(
        {both.made, both.taken, static_cast<row>(both.from - 1), static_cast<row>(both.to - 1)});
  }
  return std::move(trace_);
}

}  // namespace cli::report
