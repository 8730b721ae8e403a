// How a call with wrong arguments gets one sentence from the compiler, and no list of candidates.
//
// Beside each public function stands a fallback overload. Its template parameter `Why` is the
// first fault of the arguments, or `void` if they have none, which removes the overload. A fault is
// a type made by FILCH_FAULT. A `requires` expression still finds such a call invalid, in silence.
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

// The last parameter of a fallback. A `requires` expression never reaches the assertion above, so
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

}  // namespace filch::detail
