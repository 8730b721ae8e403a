// What a graph's compiled code needs to know about the type of a node's callable.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>

#include "filch/count.hpp"

namespace filch::detail {

struct graph_node;
class graph_state;

template <class F>
concept node_callable =
    std::is_constructible_v<std::decay_t<F>, F> && std::is_invocable_v<std::decay_t<F>&>;

template <class T>
concept node_choice = integer<std::remove_cvref_t<T>> || std::is_enum_v<std::remove_cvref_t<T>>;

struct node_type {
  std::uint64_t (*invoke)(void* callable);   // returns a condition's choice
  void (*destroy)(void* callable) noexcept;  // null if there is nothing to do
  std::size_t size;
  std::size_t alignment;
  bool chooses;
};

template <class F, bool Chooses>
std::uint64_t invoke_node(void* callable) {
  if constexpr (Chooses) {
    return static_cast<std::uint64_t>((*static_cast<F*>(callable))());
  } else {
    static_cast<void>((*static_cast<F*>(callable))());
    return 0;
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
