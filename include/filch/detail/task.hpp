// Work that outlives the call which made it, and the memory that it lives in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>

#include "filch/detail/config.hpp"
#include "filch/detail/work_mode.hpp"

namespace filch::detail {

class scheduler;
struct worker;

// Never reused, unlike an address.
enum class pool_id : std::uint64_t { none };

// Blocks come from a cache that the thread has to itself, and any thread may free them.
[[nodiscard]] FILCH_API void* allocate(std::size_t size, std::size_t alignment);
FILCH_API void deallocate(void* memory, std::size_t size, std::size_t alignment) noexcept;

template <class T, class... Args>
T& create(Args&&... args) {
  void* block = detail::allocate(sizeof(T), alignof(T));
  FILCH_TRY { return *::new (block) T(std::forward<Args>(args)...); }
  FILCH_CATCH_ALL {
    detail::deallocate(block, sizeof(T), alignof(T));
    FILCH_RETHROW;
  }
}

template <class T>
void destroy(T& object) noexcept {
  object.~T();
  detail::deallocate(&object, sizeof(T), alignof(T));
}

// A stored callable is called once, as an rvalue if it allows that.
template <class F>
using call_once_as = std::conditional_t<std::is_invocable_v<F>, F&&, F&>;

template <class F>
concept task_callable = std::is_constructible_v<std::decay_t<F>, F> &&
                        std::is_invocable_v<call_once_as<std::decay_t<F>>>;

// Who runs a piece of work: a pool thread with nothing beneath it, or a thread inside a wait.
enum class runner : bool { idle_worker, waiter };

class FILCH_API task {
 public:
  task(const task&) = delete;
  task& operator=(const task&) = delete;

  // Called once, by the thread that took the task from a queue. The task may be gone afterwards.
  virtual void execute(worker& me, runner role) noexcept = 0;

  // Whether `execute` has nothing left to do but release memory.
  [[nodiscard]] virtual bool is_spent() const noexcept { return false; }

  work_mode mode;

 protected:
  task() = default;
  ~task() = default;
};

}  // namespace filch::detail
