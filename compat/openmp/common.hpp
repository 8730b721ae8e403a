// What every file of the runtime uses: the mark of an entry point, messages, and a lock.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "filch/detail/seam.hpp"
#include "filch/detail/trace_calls.hpp"
#include "filch/wait_until.hpp"

// A function that programs call. libgomp.map gives it its version.
#define FILCH_ENTRY extern "C" __attribute__((visibility("default")))

namespace filch::openmp {

using detail::acq_rel;
using detail::acquire;
using detail::line_pair;
using detail::relaxed;
using detail::release;
using detail::seq_cst;
namespace trace = detail::trace;

// Code that the compiler has moved out of a construct, and the variables that it uses.
using outlined = void (*)(void*);

// One line on standard error. Control characters are shown as `?`.
void warn(std::string_view message) noexcept;
// The same, and then the program exits with status 1.
[[noreturn]] void stop(std::string_view message) noexcept;

// Four bytes, and free when they are zero, as `omp_lock_t` and a named `critical` require.
class word_lock {
 public:
  [[nodiscard]] bool try_lock() noexcept {
    return held_.load(relaxed) == 0 && held_.exchange(1, acquire) == 0;
  }
  void lock() noexcept {
    if (held_.exchange(1, acquire) != 0) wait_until(this, [this] { return try_lock(); });
  }
  void unlock() noexcept {
    const void* const key = this;  // the next holder may destroy it
    held_.store(0, release);
    notify_all(key);
  }

 private:
  std::atomic<std::uint32_t> held_{0};
};

constexpr std::uint64_t divide_up(std::uint64_t amount, std::uint64_t by) noexcept {
  return amount / by + (amount % by != 0 ? 1 : 0);
}

constexpr std::size_t round_up(std::size_t amount, std::size_t power_of_two) noexcept {
  return (amount + power_of_two - 1) & ~(power_of_two - 1);
}

// `count` things in `parts` parts that differ by one at most, the larger ones first.
class even_split {
 public:
  constexpr even_split(std::uint64_t count, std::uint64_t parts) noexcept
      : least_(count / parts), larger_(count % parts) {}

  [[nodiscard]] constexpr std::uint64_t begin_of(std::uint64_t part) const noexcept {
    return part * least_ + (part < larger_ ? part : larger_);
  }
  [[nodiscard]] constexpr std::uint64_t part_of(std::uint64_t thing) const noexcept {
    const std::uint64_t boundary = begin_of(larger_);
    return thing < boundary ? thing / (least_ + 1) : larger_ + (thing - boundary) / least_;
  }

 private:
  std::uint64_t least_, larger_;
};

}  // namespace filch::openmp
