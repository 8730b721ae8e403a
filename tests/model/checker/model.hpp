// What a model is written with. docs/internals/model-checking.md explains the checker.
#pragma once

#include <utility>

namespace model {

// How one execution ends.
enum class verdict {
  passed,
  broken_requirement,
  race,
  use_after_free,
  leak,
  deadlock,
  livelock,
  crash
};

struct options {
  int executions = 4'000;
  // Anything but `passed` is for testing the checker: some execution must end this way.
  verdict expected = verdict::passed;
  // Whether the model may end with threads parked and memory in use, as the default pool does.
  bool leaves_remains = false;
};

// For models whose executions are long, ordinary, brief and shortest.
inline constexpr options few{.executions = 1'000};
inline constexpr options usual{};
inline constexpr options brief{.executions = 10'000};
inline constexpr options many{.executions = 40'000};

// A global of this type adds a model. Its name is `suite.what`.
struct definition {
  definition(const char* full_name, options how, void (*function)()) noexcept;

  const char* name;
  options settings;
  void (*body)();
  mutable const definition* next = nullptr;
};

void require(bool holds, const char* what) noexcept;

// From 0 to `count` - 1, anew in each execution.
[[nodiscard]] int choose(int count) noexcept;
[[nodiscard]] inline bool maybe() noexcept { return choose(2) == 0; }

// One step of a spin that another thread must end.
void yield() noexcept;

// Returns once every other thread is blocked or has ended. It orders no memory.
void await_quiet() noexcept;

// Blocks threads until it is set. It orders no memory, so it cannot hide a missing ordering.
class event {
 public:
  void set() noexcept;
  void wait() const noexcept;

 private:
  bool set_ = false;
};

using thread_id = int;
[[nodiscard]] thread_id this_thread() noexcept;
[[nodiscard]] thread_id start_thread(void (*run)(void*), void* argument) noexcept;
void join_thread(thread_id other) noexcept;

// Joins when it is destroyed.
template <class Body>
class thread {
 public:
  explicit thread(Body body)
      : body_(std::move(body)),
        id_(start_thread([](void* self) { (*static_cast<Body*>(self))(); }, &body_)) {}
  ~thread() { join_thread(id_); }
  thread(const thread&) = delete;
  thread& operator=(const thread&) = delete;

 private:
  Body body_;
  thread_id id_;
};

// Runs each body on a thread of its own, the first on this one.
template <class First, class... Rest>
void concurrently(First first, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    first();
  } else {
    const thread others([&] { concurrently(rest...); });
    first();
  }
}

}  // namespace model

// Followed by a function body, which is one execution. The last argument is its `options`.
#define MODEL(suite, what, ...)                                                                \
  void model_##suite##_##what();                                                               \
  const ::model::definition model_##suite##_##what##_definition{#suite "." #what, __VA_ARGS__, \
                                                                &model_##suite##_##what};      \
  void model_##suite##_##what()
