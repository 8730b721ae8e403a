#include "filch/detail/coroutine.hpp"

#include "scheduler/interface.hpp"

namespace filch::detail {
namespace {

// One loop in `drive`.
struct driver {
  std::coroutine_handle<> current;
  std::coroutine_handle<> next;
};

constinit thread_local driver* innermost_driver = nullptr;

}  // namespace

void drive(std::coroutine_handle<> first) noexcept {
  driver loop{.current = first, .next = nullptr};
  driver* const outer = std::exchange(innermost_driver, &loop);
  for (; loop.current; loop.current = std::exchange(loop.next, nullptr)) loop.current.resume();
  innermost_driver = outer;
}

// A coroutine that another library resumed has no loop beneath it, and gets one here.
void pass_control(std::coroutine_handle<> from, std::coroutine_handle<> to) noexcept {
  driver* const loop = innermost_driver;
  if (loop == nullptr || loop->current != from || loop->next) return drive(to);
  loop->next = to;
}

pool_id current_pool_id() { return id_of(current_scheduler()); }

}  // namespace filch::detail
