// How a call with wrong arguments gets one sentence from the compiler, and no list of candidates.
//
// Beside each public function stands a fallback overload, which a `requires` expression still finds
// invalid, in silence. The sentence belongs to one of two places:
//
// - To the call, if it takes several arguments to tell the fault. The fallback's template parameter
//   `Why` is the first fault, a type made by FILCH_FAULT, or `void`, which removes the overload.
// - To a parameter, whose type has constructors made by FILCH_REFUSE_IF. A conversion is the worst
//   of matches, so the real function wins, and so does one of that name in the user's program. Such
//   a fallback needs no body. It is a `template <int = 0>` in order to lose ties as well.
#pragma once

#include <cstdlib>
#include <type_traits>

namespace filch::detail {

template <class Why>
concept no_fault = std::is_void_v<Why>;

// The return type of a fallback for a function that returns `Result`.
template <class Why, class Result = void>
using refused = typename Why::template result<Result>;

// The body of a fallback. `Culprit` is any argument's type, so that each wrong call is reported.
template <class Why, class Culprit>
[[noreturn]] void refuse() {
  Why::template say<Culprit>();
  std::abort();
}

#if defined(__clang__)

// It passes for a `Result`, so that the rest of the caller's expression raises no second error.
template <class Result>
struct stand_in {
  operator std::add_lvalue_reference_t<std::conditional_t<std::is_void_v<Result>, int, Result>>()
      const;
};
template <class Result>
  requires(std::is_class_v<Result> && !std::is_final_v<Result>)
struct stand_in<Result> : Result {};

// Clang says the sentence where the call's result would be destroyed.
#define FILCH_FAULT(name, sentence)                     \
  struct name {                                         \
    template <class Result>                             \
    struct result : ::filch::detail::stand_in<Result> { \
      __attribute__((unavailable(sentence))) ~result(); \
    };                                                  \
    template <class>                                    \
    static void say() {}                                \
  }

#define FILCH_REFUSE_IF(type, condition, sentence) \
  template <class T>                               \
    requires(condition)                            \
  __attribute__((unavailable(sentence))) type(T&&)

template <class Why>
struct refusal {};

#else

#define FILCH_FAULT(name, sentence)                                      \
  struct name {                                                          \
    template <class Result>                                              \
    using result = Result;                                               \
    template <class Culprit>                                             \
    static void say() {                                                  \
      static_assert(sizeof(std::type_identity<Culprit>) == 0, sentence); \
    }                                                                    \
  }

#define FILCH_REFUSE_IF(type, condition, sentence)               \
  template <class T>                                             \
    requires(condition)                                          \
  type(T&&, ::filch::detail::refusal<T> = {}) {                  \
    static_assert(sizeof(std::type_identity<T>) == 0, sentence); \
  }                                                              \
  static_assert(true)

// The last parameter of a fallback. A `requires` expression never reaches the assertions above, so
// it needs another reason to fail. This narrowing is one: GCC lets it pass everywhere else.
template <class Why>
struct refusal {
#if defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnarrowing"
#pragma GCC diagnostic ignored "-Wconversion"
  static inline int wide = 0;
  refusal(char = char{refusal::wide}) {}
#pragma GCC diagnostic pop
#endif
};

#endif

struct any_argument {
  any_argument() = default;
  template <class T>
  any_argument(const T&) {}
};

// It passes for a value or a future, so that no second error follows.
struct any_result {
  template <class T>
  operator T() const;
  any_result get() const;
  any_result share() const;
  void wait() const;
  template <class... Args>
  any_result then(Args&&...) const;
};

template <class F>
concept storable = std::is_constructible_v<std::decay_t<F>, F>;

// For a callable that the call would keep a copy of.
#define FILCH_REFUSE_STORED(type, sentence)                                                     \
  FILCH_REFUSE_IF(type, !storable<T>,                                                           \
                  "filch keeps a copy of this argument, and it cannot be copied: pass it with " \
                  "std::move, or a callable with std::ref");                                    \
  FILCH_REFUSE_IF(type, storable<T>, sentence)

struct wrong_task {
  FILCH_REFUSE_STORED(wrong_task,
                      "a task must be a callable that takes no arguments: capture what it needs, "
                      "as in [=] { return f(x); }");
};

struct wrong_callable {
  FILCH_REFUSE_IF(wrong_callable, true,
                  "each callable given here must take no arguments: capture what it needs, as in "
                  "[&] { return f(x); }");
};

}  // namespace filch::detail
