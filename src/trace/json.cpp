// Writes a profile in the format of docs/reference/trace-format.md.
#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "trace/profile.hpp"
#include "trace/text_file.hpp"

namespace filch::detail::trace {

using shows = profile::shows;

namespace {

constexpr int format_version = 2;

constexpr std::array kind_names{"task", "loop", "fork", "node", "stage", "zone", "lock"};
constexpr std::array schedule_names{"adaptive", "fixed", "dynamic", "threads", "region", "single"};
constexpr std::array lock_names{
    "mutex",       "read lock",       "write lock",         "critical section",
    "OpenMP lock", "ordered section", "condition variable", "futex"};
constexpr std::array shortage_names{"events", "threads", "memory", "names", "mutexes", "time"};
constexpr std::array category_names{"track",     "task",      "share", "loop", "chunk",
                                    "zone",      "wait",      "spin",  "park", "blocking",
                                    "lock_wait", "lock_hold", "summed"};

template <class Enum, std::size_t size>
const char* word_for(Enum value, const std::array<const char*, size>& names) noexcept {
  return names[static_cast<std::size_t>(value)];
}

// The length of the character that `text` starts with, or 0 if that is not well-formed UTF-8.
std::size_t character_length(std::string_view text) noexcept {
  const auto byte = [&](std::size_t index) { return static_cast<unsigned char>(text[index]); };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  const std::size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  // These bounds rule out overlong forms, surrogates and anything past U+10FFFF.
  const unsigned least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const unsigned most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < least || byte(1) > most) return 0;
  for (std::size_t index = 2; index < length; ++index) {
    if ((byte(index) & 0xc0) != 0x80) return 0;
  }
  return length;
}

std::string json_string(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string out = "\"";
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    const auto lead = static_cast<unsigned char>(text.front());
    if (length == 0) {
      out += "\\ufffd";
    } else if (lead < ' ' || lead == 0x7f) {
      out += {'\\', 'u', '0', '0', digits[lead / 16U], digits[lead % 16U]};
    } else {
      if (lead == '"' || lead == '\\') out += '\\';
      out += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return out += '"';
}

std::string title_of(const profile::site& place) {
  if (!place.name.empty()) return place.name;
  if (place.file.empty() && !place.function.empty()) return place.function;
  if (place.file.empty())
    return !place.module.empty() ? place.module : word_for(place.kind, kind_names);
  return place.file.substr(place.file.find_last_of("/\\") + 1) + ':' + std::to_string(place.line);
}

class json_writer : text_file {
 public:
  json_writer(const profile& recorded, std::FILE* file) : text_file(file), in_(recorded) {
    for (const profile::site& each : in_.sites) titles_.push_back(json_string(title_of(each)));
  }

  void write() {
    put(R"({"traceEvents":[)", "\n", R"({"ph":"M","name":"filch_trace","pid":)", pid_,
        R"(,"tid":0,"args":{"version":)", format_version, "}}");
    for (row thread = 0; thread < static_cast<row>(in_.threads.size()); ++thread) put_track(thread);
    for (const profile::slice& each : in_.slices) put_slice(each);
    for (const profile::steal& each : in_.steals) {
      put_event("s", "steal", R"("steal")", each.made), put(R"(,"id":)", ++last_id_, "}");
      put_event("f", "steal", R"("steal")", each.begun), put(R"(,"bp":"e","id":)", last_id_, "}");
    }
    put("\n],\n", R"("filch":{"version":)", format_version, R"(,"duration_ns":)", in_.duration,
        R"(,"workers":)", in_.workers, R"(,"cpus":)", in_.cpus, R"(,"dropped":)", in_.dropped.count,
        R"(,"complete_ns":)", in_.complete, R"(,"signal":)", in_.signal, R"(,"every_lock":)",
        in_.has_every_lock ? 1 : 0, R"(,"summed_elsewhere_ns":)", in_.summed_elsewhere);
    put_shortages();
    put_table("sites", in_.sites);
    put_table("threads", in_.threads);
    put_table("locks", in_.locks);
    put_table("loops", in_.loops);
    put_table("chunks", in_.chunks);
    put_table("strands", in_.strands);
    put("}}\n");
  }

 private:
  // Leaves the object open.
  void put_event(std::string_view phase, std::string_view category, std::string_view name,
                 profile::point where) {
    put(",\n", R"({"ph":")", phase, R"(","cat":")", category, R"(","name":)", name, R"(,"pid":)",
        pid_, R"(,"tid":)", where.thread + 1, R"(,"ts":)", in_microseconds{where.time});
  }

  void put_shortages() {
    put(R"(,"ran_out_of":[)");
    std::string_view separator;
    for (std::size_t each = 0; each < shortage_names.size(); ++each) {
      if (!in_.dropped.has(static_cast<shortage>(each))) continue;
      put(std::exchange(separator, ","), "\"", shortage_names[each], "\"");
    }
    put("]");
  }

  void put_usage(const platform::thread_usage& usage) {
    put(R"("cpu_ns":)", usage.cpu, R"(,"voluntary_switches":)", usage.voluntary_switches,
        R"(,"forced_switches":)", usage.forced_switches);
  }

  void put_track(row thread) {
    const profile::thread& each = at(in_.threads, thread);
    put(",\n", R"({"ph":"M","name":"thread_name","pid":)", pid_, R"(,"tid":)", thread + 1,
        R"(,"args":{"name":)", json_string(each.name), "}}");
    put_event("i", "thread", R"("CPU time and switches")", {thread, each.end});
    put(R"(,"s":"t","args":{)"), put_usage(each.usage), put("}}");
  }

  void put_slice(const profile::slice& slice) {
    if (slice.what == shows::share) return;
    const bool has_site = slice.site != none;
    const char* const category = slice.what == shows::piece && has_site
                                     ? word_for(at(in_.sites, slice.site).kind, kind_names)
                                     : word_for(slice.what, category_names);
    const std::string plain = has_site ? "" : json_string(category);
    const std::string& name = has_site ? at(titles_, slice.site) : plain;

    if (slice.what == shows::lock_hold) {
      put_event("b", category, name, {slice.thread, slice.start});
      put(R"(,"id":)", ++last_id_, R"(,"args":{"site":)", slice.site, "}}");
      put_event("e", category, name, {slice.thread, slice.end}), put(R"(,"id":)", last_id_, "}");
      return;
    }
    put_event("X", category, name, {slice.thread, slice.start});
    put(R"(,"dur":)", in_microseconds{slice.end - slice.start});
    if (!has_site && slice.detail == none) return put("}");
    put(R"(,"args":{"site":)", slice.site);
    if (slice.what == shows::loop) {
      const profile::loop& loop = at(in_.loops, slice.detail);
      put(R"(,"items":)", loop.items, R"(,"schedule":")", word_for(loop.schedule, schedule_names),
          "\"");
    } else if (slice.what == shows::chunk && slice.detail != none) {
      const profile::chunk& chunk = at(in_.chunks, slice.detail);
      put(R"(,"first":)", chunk.first, R"(,"items":)", chunk.items);
    } else if (slice.what == shows::summed) {
      put(R"(,"calls":)", at(in_.strands, slice.detail).calls);
    }
    put("}}");
  }

  void put_table(std::string_view name, const auto& rows) {
    put(",\n\"", name, "\":[");
    std::string_view separator = "\n";
    for (const auto& each : rows) {
      put(std::exchange(separator, ",\n"));
      put_row(each);
    }
    put("]");
  }

  void put_row(const profile::site& each) {
    put(R"({"kind":")", word_for(each.kind, kind_names), R"(","name":)", json_string(each.name),
        R"(,"file":)", json_string(each.file), R"(,"line":)", each.line, R"(,"function":)",
        json_string(each.function), R"(,"module":)", json_string(each.module), R"(,"api":")",
        each.api, R"(","limit":)", each.limit, R"(,"summed_calls":)", each.summed_calls,
        R"(,"summed_ns":)", each.summed_work, "}");
  }

  void put_row(const profile::thread& each) {
    put(R"({"name":)", json_string(each.name), R"(,"worker":)", each.is_worker ? "true" : "false",
        R"(,"start_ns":)", each.start, R"(,"end_ns":)", each.end, R"(,"busy_ns":)", each.busy,
        R"(,"lock_wait_ns":)", each.lock_wait, R"(,"spin_ns":)",
        each.end - each.start - each.busy - each.lock_wait - each.parked, R"(,"parked_ns":)",
        each.parked, ",");
    put_usage(each.usage), put("}");
  }

  void put_row(const profile::lock& each) {
    put(R"({"site":)", each.site, R"(,"kind":")", word_for(each.kind, lock_names),
        R"(","mutexes":)", each.mutexes, R"(,"acquisitions":)", each.acquisitions,
        R"(,"contended":)", each.contended, R"(,"wait_ns":)", each.wait, R"(,"hold_ns":)",
        each.hold, R"(,"busiest_hold_ns":)", each.busiest_hold, "}");
  }

  void put_row(const profile::loop& each) {
    put(R"({"site":)", each.site, R"(,"schedule":")", word_for(each.schedule, schedule_names),
        R"(","items":)", each.items, R"(,"grain":)", each.grain, R"(,"max_threads":)",
        each.max_threads, R"(,"before":)", each.before, R"(,"next":)", each.next, "}");
  }

  void put_row(const profile::chunk& each) {
    put("[", each.loop, ",", each.first, ",", each.items, "]");
  }

  void put_row(const profile::strand& each) {
    put("[", each.thread, ",", each.start, ",", each.length, ",", each.work, ",", each.span, ",[");
    for (std::uint32_t count = 0; count < each.after_count; ++count) {
      put(count == 0 ? "" : ",", in_.after[next_edge_++]);
    }
    put("],", each.site, ",", each.zone, ",", each.chunk, ",", each.forks, ",", each.fork_site, ",",
        each.lock_wait, ",", each.asleep, ",", each.lock, ",", each.lock_hold, ",", each.idle, ",",
        each.calls, ",", static_cast<int>(each.role), "]");
  }

  const profile& in_;
  const std::uint64_t pid_ = platform::process_id();
  std::vector<std::string> titles_;
  std::uint64_t last_id_ = 0;
  std::size_t next_edge_ = 0;
};

}  // namespace

void write_json(const profile& recorded, std::FILE* file) { json_writer(recorded, file).write(); }

}  // namespace filch::detail::trace
