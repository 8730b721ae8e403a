#include "filch/detail/coroutine.hpp"

#include <algorithm>
#include <new>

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

// The word before the frame points to the block that it lies in.
void* allocate_frame(std::size_t size, std::size_t alignment) {
  alignment = std::max(alignment, alignof(std::max_align_t));
  std::size_t room = size + alignment - sizeof(void*);
  void* const block = ::operator new(room + sizeof(void*));
  void* frame = static_cast<std::byte*>(block) + sizeof(void*);
  std::align(alignment, size, frame, room);
  static_cast<void**>(frame)[-1] = block;
  return frame;
}

void free_frame(void* frame) noexcept { ::operator delete(static_cast<void**>(frame)[-1]); }

pool_id current_pool_id() { return id_of(current_scheduler()); }

}  // namespace filch::detail
