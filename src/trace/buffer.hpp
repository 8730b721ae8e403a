// One thread's log while it grows, kept within its bounds.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <string_view>
#include <tuple>

#include "trace/limits.hpp"
#include "trace/log.hpp"

namespace filch::detail::trace {

// What all threads of a recording share. It is written under the registry's mutex before they
// enrol, but for the atomics, which are only counts and hints.
struct allowance {
  nanoseconds start = 0;
  std::uint64_t per_thread = 0;
  std::int64_t sum_below = 0;  // what is `left` when brief things begin to be summed
  std::atomic<bool> is_summing{false};
  std::atomic<void (*)() noexcept> follow_locks{nullptr};  // see watch.hpp
  alignas(line_pair) std::atomic<std::int64_t> left{0};
};

class buffer {
 public:
  explicit buffer(allowance& shared) noexcept : shared_(shared) {}

  // Once one of these is dropped, so are all later ones.
  void add(const event& next);
  void add(const tally& next, nanoseconds time);
  void add(const lock_span& next);

  // With the table full, a new label loses its text.
  [[nodiscard]] row intern(const label& text);

  thread_log log;

 private:
  // The line comes first because it is the quickest way to tell two apart.
  using site_key =
      std::tuple<std::uint32_t, kind, std::uintptr_t, std::string_view, std::string_view>;

  struct recent_site {
    source_line where{nullptr, 0};
    row found = none;
  };

  [[nodiscard]] bool make_room(nanoseconds time) noexcept;
  [[nodiscard]] row look_up(const label& text);

  allowance& shared_;
  std::uint64_t granted_ = 0;
  std::uint64_t used_ = 0;
  std::size_t name_bytes_ = 0;
  std::map<site_key, row> sites_;
  std::array<recent_site, 64> recent_{};
};

}  // namespace filch::detail::trace
