// One thread's log while it grows, kept within its bounds.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "trace/limits.hpp"
#include "trace/log.hpp"

namespace filch::detail::trace {

// The room that all threads of a recording draw on.
struct allowance {
  std::uint64_t per_thread = 0;
  std::atomic<std::int64_t> left{0};
};

class buffer {
 public:
  explicit buffer(allowance& shared) noexcept : shared_(shared) {}

  // Once one of these is dropped, so are all later ones.
  void add(const event& next);
  void add(const lock_span& next);

  // With the table full, a new label loses its text, and a new mutex shares its site's totals.
  [[nodiscard]] row intern(const label& text);
  [[nodiscard]] row use_of(std::uint64_t mutex, row site);

  thread_log log;

 private:
  // The line comes first because it is the quickest way to tell two apart.
  using site_key = std::tuple<std::uint32_t, kind, std::string_view, std::string_view>;

  [[nodiscard]] bool make_room(nanoseconds time) noexcept;
  [[nodiscard]] bool make_table_room(std::size_t bytes) noexcept;

  allowance& shared_;
  std::uint64_t granted_ = 0;
  std::uint64_t used_ = 0;
  std::size_t table_bytes_ = 0;
  std::map<site_key, row> sites_;
  std::map<std::pair<std::uint64_t, row>, row> locks_;
};

}  // namespace filch::detail::trace
