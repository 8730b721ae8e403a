// The steps of a random program, and what runs them.
#pragma once

#include <array>
#include <atomic>
#include <span>
#include <stop_token>

#include "filch/future.hpp"
#include "filch/task_group.hpp"
#include "support/random_program.hpp"

namespace filch::test {

enum class action : std::uint8_t {
  leaf,
  // The children are tasks.
  join,
  group,
  group_tree,
  futures,
  chain,
  gathered,
  coroutine,
  graph,
  // The children are items.
  loop,
  slices,
  tiles,
  reduce,
  reduce_slices,
  for_each,
  find_if,
  transform_reduce,
  pipeline,
  team,
  // The child is called directly.
  blocking,
  other_pool,
  prioritized,
  recover
};

enum class ending : std::uint8_t { value, thrown, cancelled, scarcity };
enum class hindrance : std::uint8_t { none, yield, spin, sleep };

// The map x -> scale * x + shift. Composing them is associative, and shows any change of order.
struct value {
  friend bool operator==(value, value) = default;
  friend value operator*(value first, value second) {
    return {first.scale * second.scale, first.shift * second.scale + second.shift};
  }

  std::uint64_t scale = 1;
  std::uint64_t shift = 0;
};

struct planted_error {};

inline constexpr std::uint32_t most_futures = 8;

// Reads the result if there is one, as filch prints an error that nobody has read.
template <class Future>
void ignore_result(Future& result) noexcept {
  try {
    if (result.valid() && result.ready()) static_cast<void>(result.get());
  } catch (...) {  // NOLINT(bugprone-empty-catch): the step passes on another error
  }
}
inline constexpr std::uint32_t nobody = UINT32_MAX;

struct random_program::step {
  // Its children start at `first_child`, and their descendants follow them up to `end`.
  std::uint32_t first_child = 0;
  std::uint32_t children = 0;
  std::uint32_t end = 0;
  std::uint32_t choices = 0;
  std::uint32_t stops_at = nobody;  // the child that cancels this step
  action does = action::leaf;
  hindrance hindered = hindrance::none;
  bool throws = false;
  value own;

  // From the serial run.
  bool must_fail = false;
  value expected;

  // Only `claims` is atomic, so ThreadSanitizer checks that the library orders the rest.
  std::atomic<std::uint32_t> claims{0};
  bool finished = false;
  ending ended = ending::value;
  value result;
};

using step = random_program::step;

// Outside a call to the library, it allocates nothing.
class interpreter {
 public:
  interpreter(std::span<step> steps, pool& home, pool& away, bool scarce, bool is_bounded)
      : steps_(steps), pools_{&home, &away}, scarce_(scarce), is_bounded_(is_bounded) {}

  void run_root();
  [[nodiscard]] std::string fault() const;
  [[nodiscard]] std::uint32_t most_blocked() const { return most_blocked_; }

 private:
  // ---- random_checks.cpp
  value run(std::uint32_t index);
  void report(const step& self, const char* fault);
  ending classify(const step& self);
  void finish(step& self, ending ended, const step* outer);

  // ---- random_calls.cpp
  value run_child(const step& self, std::size_t child);
  [[nodiscard]] value collected(const step& self) const;
  value run_children(const step& self);
  value run_recovering(const step& self);
  value run_joined(const step& self, std::uint32_t begin, std::uint32_t end);
  void spawn_child(const step& self, task_group& group, std::uint32_t child);
  value run_group(const step& self);
  value run_futures(const step& self);
  value read(const step& self, future<value>& result);
  template <class Body>
  value run_blocking(const Body& body);
  value run_team(const step& self);
  static std::stop_source source_for(const step& self);
  value run_loop(const step& self);

  // ---- random_composition.cpp
  value run_chain(const step& self);
  value run_gathered(const step& self);
  task<value> await_children(const step& self, std::uint32_t begin, std::uint32_t end);
  value run_graph(const step& self);
  value run_pipeline(const step& self);

  std::span<step> steps_;
  const std::array<pool*, 2> pools_;
  const bool scarce_;
  const bool is_bounded_;
  std::atomic<std::uint32_t> blocked_{0};
  std::atomic<std::uint32_t> most_blocked_{0};
  std::atomic<const char*> fault_{nullptr};
  const step* faulty_ = nullptr;
};

}  // namespace filch::test
