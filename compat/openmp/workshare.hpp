// What the members share for one worksharing construct, and the dealing of its iterations.
#pragma once

#include <span>

#include "reductions.hpp"
#include "state.hpp"

namespace filch::openmp {

// With `nowait`, members may be any number of constructs apart. So these form a list, which the
// foremost member extends and the hindmost frees.
struct workshare {
  // What one member tells the others: how far it has come in a batch, or in a doacross loop.
  struct alignas(line_pair) progress {
    std::atomic<std::uint64_t> word{0};
  };

  alignas(line_pair) std::atomic<std::uint64_t> dealt{0};
  std::atomic<workshare*> next{nullptr};
  std::atomic<std::size_t> departed{0};  // members that have begun the next construct
  std::atomic<bool> is_last_chunk_taken{false};
  alignas(line_pair) std::atomic<std::uint64_t> turn{0};  // the iteration whose `ordered` may run

  // ---- Set before other members see it.
  alignas(line_pair) std::vector<progress> members;
  std::vector<std::uint64_t> extents;  // of a doacross loop's nest
  std::vector<std::byte> scratch;
  std::shared_ptr<const reduction_storage> reductions;
};

// What some constructs need besides their iterations.
struct workshare_extras {
  std::uintptr_t* reductions = nullptr;
  void** scratch = nullptr;  // it holds a size, and gets that many zeroed bytes that all share
  std::span<const std::uint64_t> extents{};
};

void begin_loop(member& me, loop_spec spec, const workshare_extras& extras = {}) noexcept;

// Puts this member's next iterations in `me.loop`. False if it has no more.
[[nodiscard]] bool next_chunk(member& me) noexcept;

// Once no member is at work.
void free_workshares(region& all) noexcept;

// ---- Defined in ordered.cpp.

// Lets later iterations of an ordered or doacross loop go on, at the end of a chunk.
void leave_chunk(member& me) noexcept;

}  // namespace filch::openmp
