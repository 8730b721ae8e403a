#include "trace/buffer.hpp"

#include <algorithm>

#include "platform/platform.hpp"
#include "platform/symbols.hpp"

namespace filch::detail::trace {

bool buffer::make_room(nanoseconds time) noexcept {
  if (used_ == granted_ && log.dropped.first == no_limit) {
    const std::uint64_t batch = std::min<std::uint64_t>(64, shared_.per_thread - granted_);
    const auto wanted = static_cast<std::int64_t>(batch);
    const std::int64_t left = shared_.left.fetch_sub(wanted, relaxed) - wanted;
    if (left >= 0) granted_ += batch;
    if (left < shared_.sum_below) shared_.is_summing.store(true, relaxed);
  }
  if (used_ == granted_ || log.dropped.first != no_limit) {
    log.dropped.drop(time, shortage::events);
    return false;
  }
  ++used_;
  return true;
}

void buffer::add(const event& next) {
  if (make_room(next.time)) log.events.push_back(next);
}

void buffer::add(const tally& next, nanoseconds time) {
  if (!make_room(time)) return;
  const auto index = static_cast<std::uint64_t>(append(log.tallies, next));
  log.events.push_back({.what = step::tally, .time = time, .subject = index});
}

void buffer::add(const lock_span& next) {
  if (make_room(next.end)) log.lock_spans.push_back(next);
}

row buffer::intern(const label& text) {
  const auto [file, line] = text.where;
  const std::size_t hash = (reinterpret_cast<std::uintptr_t>(file) >> 2) + line;
  recent_site& recent = recent_[hash % recent_.size()];
  if (recent.found != none && recent.where.file == file && recent.where.line == line) {
    const site& known = at(log.sites, recent.found);
    if (known.kind == text.kind && known.name == text.name) return recent.found;
  }
  recent = {text.where, look_up(text)};
  return recent.found;
}

row buffer::look_up(const label& text) {
  const void* const code = is_address(text.where) ? text.where.file : nullptr;
  const std::string_view file = is_address(text.where) ? "" : text.where.file;
  site_key wanted{text.where.line, text.kind, reinterpret_cast<std::uintptr_t>(code), text.name,
                  file};
  if (const auto known = sites_.find(wanted); known != sites_.end()) return known->second;

  const bool is_blank = text.name.empty() && file.empty() && code == nullptr;
  const std::size_t bytes = text.name.size() + file.size() + sizeof(site);
  if (!is_blank && bytes > limits::name_bytes - name_bytes_) {
    log.dropped.note(shortage::names);
    return look_up({text.kind});
  }
  if (!is_blank) name_bytes_ += bytes;

  const row added = append(log.sites, {.kind = text.kind,
                                       .name = std::string(text.name),
                                       .file = std::string(file),
                                       .line = file.empty() ? 0 : text.where.line,
                                       .code = code,
                                       .through = api_of(text.where),
                                       .first_seen = platform::now()});
  site& kept = at(log.sites, added);
  if (!is_blank) platform::walk_stack(kept.stack);
  std::get<3>(wanted) = kept.name;
  std::get<4>(wanted) = kept.file;
  return sites_[wanted] = added;
}

}  // namespace filch::detail::trace
