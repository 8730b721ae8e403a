// What a graph's compiled code needs to know about the type of a node's callable.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <new>
#include <type_traits>

#include "filch/count.hpp"
#include "filch/detail/config.hpp"

namespace filch::detail {

struct graph_node;
class graph_state;

template <class F>
concept node_callable =
    std::is_constructible_v<std::decay_t<F>, F> && std::is_invocable_v<std::decay_t<F>&>;

template <class T>
concept node_choice = integer<std::remove_cvref_t<T>> || std::is_enum_v<std::remove_cvref_t<T>>;

template <class T>
concept node_choices = requires(T& range) {
  { *std::begin(range) } -> node_choice;
  std::end(range);
};

// The running condition chooses its successor at this position, if it has one.
FILCH_API void choose_successor(const graph_node& condition, std::uint64_t position) noexcept;

struct node_type {
  void (*invoke)(const graph_node& node, void* callable);
  void (*destroy)(void* callable) noexcept;  // null if there is nothing to do
  std::size_t size;
  std::size_t alignment;
  bool chooses;
};

template <class F, bool Chooses>
void invoke_node([[maybe_unused]] const graph_node& node, void* callable) {
  F& work = *static_cast<F*>(callable);
  using result = std::invoke_result_t<F&>;
  if constexpr (!Chooses) {
    static_cast<void>(work());
  } else if constexpr (node_choice<result>) {
    detail::choose_successor(node, static_cast<std::uint64_t>(work()));
  } else if constexpr (node_choices<result>) {
    for (const auto each : work()) detail::choose_successor(node, static_cast<std::uint64_t>(each));
  } else {
    static_assert(node_choice<result>,
                  "a condition returns the position of a successor, as an integer or an enum, or a "
                  "range of positions; for a bool, write `yes ? 0 : 1`");
  }
}

template <class F>
void destroy_node(void* callable) noexcept {
  std::destroy_at(static_cast<F*>(callable));
}

template <class F, bool Chooses>
inline constexpr node_type node_type_of{
    &invoke_node<F, Chooses>, std::is_trivially_destructible_v<F> ? nullptr : &destroy_node<F>,
    sizeof(F), alignof(F), Chooses};

}  // namespace filch::detail
