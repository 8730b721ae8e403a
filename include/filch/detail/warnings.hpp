// Calls that compile, and probably give a wrong result.
//
// The last parameter of a loop, which notes the caller's line, also names the checks that apply.
// The warning comes from making its default argument. That happens in the caller's code, so it
// shows even if filch's headers are system headers. A call that passes a line is not checked.
#pragma once

#include <initializer_list>
#include <type_traits>

#include "filch/detail/source_line.hpp"

#if defined(__clang__)
#define FILCH_WARNING(sentence) __attribute__((diagnose_if(true, sentence, "warning")))
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wgcc-compat"
#else
#define FILCH_WARNING(sentence) [[deprecated(sentence)]]
#endif

namespace filch::detail {

enum class doubt { none, shared_state, narrow_total, copied_total };

template <doubt>
struct warns_of {};

template <>
struct warns_of<doubt::shared_state> {
  FILCH_WARNING(
      "all threads share this one mutable callable, and would race on what it holds: make it "
      "const, or wrap it in "
      "filch::copy_per_thread, or in filch::thread_safe if sharing is meant (<filch/adaptors.hpp>)")
  constexpr warns_of() noexcept {}  // NOLINT(modernize-use-equals-default): it must be called
};

template <>
struct warns_of<doubt::narrow_total> {
  FILCH_WARNING(
      "the total is narrower than the values that go in or come out: give an initial value of the "
      "wider type, such as std::int64_t{0} or 0.0, or wrap the operation in filch::narrowing if "
      "this is meant (<filch/adaptors.hpp>)")
  constexpr warns_of() noexcept {}  // NOLINT(modernize-use-equals-default)
};

template <>
struct warns_of<doubt::copied_total> {
  FILCH_WARNING(
      "this fold would add to a copy of its total, and lose the result: take the total as T& or "
      "auto&")
  constexpr warns_of() noexcept {}  // NOLINT(modernize-use-equals-default)
};

constexpr doubt first_doubt(std::initializer_list<doubt> doubts) noexcept {
  for (const doubt one : doubts) {
    if (one != doubt::none) return one;
  }
  return doubt::none;
}

// Each check is a type with a `value`, which is computed only for the overload that is chosen.
template <class... Checks>
struct line_with_checks : source_line {
  constexpr line_with_checks(warns_of<first_doubt({Checks::value...})> = {},
                             source_line caller = source_line::here()) noexcept
      : source_line(caller) {}
  constexpr line_with_checks(source_line given) noexcept : source_line(given) {}
};

template <class... Checks>
using checked_line = std::type_identity_t<line_with_checks<Checks...>>;  // it deduces nothing

// For an F that several threads call at once, with these arguments.
template <class F, class... Args>
struct check_shared {
  using callable = std::remove_reference_t<F>;
  static constexpr doubt value = [] {
    if constexpr (std::is_class_v<callable> && !std::is_empty_v<callable>) {
      if (!std::is_invocable_v<const callable&, Args...>) return doubt::shared_state;
    }
    return doubt::none;
  }();
};

// Not std::is_arithmetic, which may leave out 128-bit integers.
template <class T>
concept number = std::is_enum_v<T> ||
                 (!std::is_class_v<T> && !std::is_union_v<T> && std::is_convertible_v<T, int>);

// Pairs, tuples, complex numbers and their like compare member by member.
template <class A, class B>
inline constexpr bool is_narrower = false;
template <number A, number B>
inline constexpr bool is_narrower<A, B> =
    sizeof(A) < sizeof(B) || (std::is_same_v<A, bool> && !std::is_same_v<B, bool>);
template <template <class...> class Of, class... A, class... B>
  requires(sizeof...(A) == sizeof...(B))
inline constexpr bool is_narrower<Of<A...>, Of<B...>> =
    (is_narrower<std::remove_cvref_t<A>, std::remove_cvref_t<B>> || ...);

// Whether an operation came from `filch::narrowing`.
template <class Operation>
inline constexpr bool may_narrow = false;

// For a total that takes in, or is written to, each of `Values`.
template <class Total, class Operation, class... Values>
struct check_width {
  static constexpr doubt value = !may_narrow<std::remove_cvref_t<Operation>> &&
                                         (is_narrower<Total, std::remove_cvref_t<Values>> || ...)
                                     ? doubt::narrow_total
                                     : doubt::none;
};

// For the operation that combines two totals.
template <class Total, class Combine>
struct check_combine {
  using result = std::remove_cvref_t<std::invoke_result_t<Combine&, Total, Total>>;
  // An `int` may be only the promotion of a smaller total, and a `bool` only a logical operation's.
  static constexpr bool changes_width =
      (is_narrower<Total, result> && !std::is_same_v<result, int>) ||
      (is_narrower<result, Total> && !std::is_same_v<result, bool>) ||
      (number<Total> && number<result> &&
       std::is_floating_point_v<Total> != std::is_floating_point_v<result>);

  static constexpr doubt value = changes_width && !may_narrow<std::remove_cvref_t<Combine>>
                                     ? doubt::narrow_total
                                     : check_shared<Combine, Total, Total>::value;
};

// For a reduction of `map(args...)`.
template <class Total, class Map, class Combine, class... Args>
struct check_reduction {
  static constexpr doubt value =
      first_doubt({check_shared<Map, Args...>::value, check_combine<Total, Combine>::value,
                   check_width<Total, Combine, std::invoke_result_t<Map&, Args...>>::value});
};

}  // namespace filch::detail

#if defined(__clang__)
#pragma clang diagnostic pop
#endif
#undef FILCH_WARNING
