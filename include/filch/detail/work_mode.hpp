// What work inherits from the thread that made it.
#pragma once

#include <cstdint>

namespace filch {

enum class priority : std::uint8_t { low, normal, high };

namespace detail {

// The rounding and flush-to-zero settings of a thread. No processor uses the top two bits.
enum class float_mode : std::uint32_t {};

// Both in one word, so that a loop's offer stays within a cache line.
class work_mode {
 public:
  constexpr work_mode() noexcept : work_mode(float_mode{}, priority::normal) {}
  constexpr work_mode(float_mode floats, priority level) noexcept
      : word_(static_cast<std::uint32_t>(floats) | static_cast<std::uint32_t>(level) << shift) {}

  [[nodiscard]] constexpr float_mode floats() const noexcept {
    return float_mode{word_ & ((std::uint32_t{1} << shift) - 1)};
  }
  [[nodiscard]] constexpr priority level() const noexcept {
    return static_cast<priority>(word_ >> shift);
  }

 private:
  static constexpr unsigned shift = 30;

  std::uint32_t word_;
};

}  // namespace detail
}  // namespace filch
