// Counts threads as they arrive, phase after phase: a combining tree.
//
// Each node is one word, with a phase above a count. The shares that its children add sum to one
// whole phase, so the last to arrive carries into the phase, leaves the count at zero, and goes on
// to the parent. The root's phase is the one that waiters watch. So nothing is ever reset, and the
// number of threads may differ from one phase to the next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "filch/detail/seam.hpp"

namespace filch::detail {

class FILCH_API arrivals {
 public:
  enum class phase : std::uint32_t {};

  // Makes room for this many threads. Only between phases.
  void reserve(std::size_t size);

  // Releases this thread's work to `has_passed`. The last calls `notify_all(this)`.
  phase arrive(std::size_t index, std::size_t size) noexcept;

  // For a thread that has yet to arrive, so that the phase cannot pass.
  [[nodiscard]] phase present() const noexcept { return phase_in(root_.word.load(relaxed)); }
  [[nodiscard]] bool has_passed(phase joined) const noexcept {
    return phase_in(root_.word.load(acquire)) != joined;
  }

 private:
  static constexpr std::uint32_t fan_in = 8;

  struct alignas(line_pair) node {
    atomic<std::uint32_t> word{0};
  };

  static phase phase_in(std::uint32_t word) noexcept { return phase{word / fan_in}; }

  node root_;
  // Level by level, from the leaves.
  std::unique_ptr<node[]> below_;  // NOLINT(modernize-avoid-c-arrays)
  std::size_t nodes_below_ = 0;
};

}  // namespace filch::detail
