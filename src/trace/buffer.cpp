#include "trace/buffer.hpp"

#include <algorithm>

namespace filch::detail::trace {

bool buffer::make_room(nanoseconds time) noexcept {
  if (used_ == granted_) {
    const std::uint64_t batch = std::min<std::uint64_t>(64, shared_.per_thread - granted_);
    const auto wanted = static_cast<std::int64_t>(batch);
    if (batch != 0 && log.dropped.first == forever &&
        shared_.left.fetch_sub(wanted, relaxed) >= wanted) {
      granted_ += batch;
    }
  }
  if (used_ == granted_ || log.dropped.first != forever) {
    log.dropped.add(time);
    return false;
  }
  ++used_;
  return true;
}

bool buffer::make_table_room(std::size_t bytes) noexcept {
  bytes += 192;  // about what a row and its index take
  if (bytes > limits::table_bytes - table_bytes_) {
    ++log.dropped.count;
    return false;
  }
  table_bytes_ += bytes;
  return true;
}

void buffer::add(const event& next) {
  if (make_room(next.time)) log.events.push_back(next);
}

void buffer::add(const lock_span& next) {
  if (make_room(next.end)) log.lock_spans.push_back(next);
}

row buffer::intern(const label& text) {
  const std::string_view file = text.where.file;
  const auto known = sites_.find({text.where.line, text.kind, text.name, file});
  if (known != sites_.end()) return known->second;
  const std::size_t bytes = text.name.size() + file.size();
  if (bytes != 0 && !make_table_room(bytes)) return intern({text.kind});

  log.sites.push_back({text.kind, std::string(text.name), std::string(file), text.where.line});
  const site& kept = log.sites.back();
  return sites_[{kept.line, kept.kind, kept.name, kept.file}] =
             static_cast<row>(log.sites.size() - 1);
}

row buffer::use_of(std::uint64_t mutex, row site) {
  if (const auto known = locks_.find({mutex, site}); known != locks_.end()) return known->second;
  if (mutex != 0 && !make_table_room(0)) return use_of(0, site);
  log.locks.push_back({.site = site, .address = mutex});
  return locks_[{mutex, site}] = static_cast<row>(log.locks.size() - 1);
}

}  // namespace filch::detail::trace
