// A pipeline's source and stages with their types erased, for its compiled code.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "filch/detail/refusals.hpp"
#include "filch/detail/source_line.hpp"

namespace filch::detail {

enum class stage_kind { source, parallel, ordered, serial };

// Holds an item, whose type changes from stage to stage, in memory that fits them all.
class item_cell {
 public:
  explicit item_cell(void* memory) noexcept : memory_(memory) {}

  [[nodiscard]] bool empty() const noexcept { return destroy_ == nullptr; }

  template <class T>
  [[nodiscard]] T& get() const noexcept {
    return *std::launder(static_cast<T*>(memory_));
  }

  // For an empty cell.
  template <class T, class From>
  void put(From&& value) {
    ::new (memory_) T(std::forward<From>(value));
    destroy_ = [](item_cell& self) noexcept { self.drop<T>(); };
  }

  template <class T>
  void drop() noexcept {
    destroy_ = nullptr;
    std::destroy_at(std::addressof(get<T>()));
  }

  void clear() noexcept {
    if (!empty()) destroy_(*this);
  }

 private:
  void* memory_;
  void (*destroy_)(item_cell&) noexcept = nullptr;
};

struct stage_spec {
  stage_kind kind;
  const void* callable;
  // Leaves the cell empty if the source has ended, the item is dropped or this stage is the last.
  void (*run)(const void* callable, item_cell& cell);
  // Of the item that it passes on.
  std::size_t size;
  std::size_t alignment;
  std::string_view name{};
  source_line where{};
};

template <class T>
struct unwrapped {
  using type = T;
  static constexpr bool is_optional = false;
};
template <class T>
struct unwrapped<std::optional<T>> {
  using type = std::remove_cv_t<T>;
  static constexpr bool is_optional = true;
};

// F is const if the callable was.
template <class F>
F& callable_at(const void* address) noexcept {
  return *static_cast<F*>(const_cast<void*>(address));
}

template <class Result>
void pass_on(Result& result, item_cell& cell) {
  using item = typename unwrapped<Result>::type;
  static_assert(std::is_move_constructible_v<item>, "the items of a pipeline must be movable");
  if constexpr (unwrapped<Result>::is_optional) {
    if (result) cell.put<item>(std::move(*result));
  } else {
    cell.put<item>(std::move(result));
  }
}

template <class F>
concept pipeline_source = unwrapped<std::remove_cvref_t<std::invoke_result_t<F&>>>::is_optional;

template <class F>
struct source_of {
  using result = std::remove_cvref_t<std::invoke_result_t<F&>>;
  using output = typename unwrapped<result>::type;

  static void run(const void* callable, item_cell& cell) {
    result next = std::invoke(callable_at<F>(callable));
    detail::pass_on(next, cell);
  }
};

template <class F, class Input, bool IsLast>
struct stage_of {
  using offered = std::conditional_t<std::is_invocable_v<F&, Input&&>, Input&&, Input&>;
  using result = std::remove_cvref_t<std::invoke_result_t<F&, offered>>;
  using output =
      std::conditional_t<IsLast || std::is_void_v<result>, Input, typename unwrapped<result>::type>;

  static void run(const void* callable, item_cell& cell) {
    F& stage = callable_at<F>(callable);
    auto& item = cell.get<Input>();
    if constexpr (IsLast) {
      refuse_coroutine<std::invoke_result_t<F&, offered>>();
      static_cast<void>(std::invoke(stage, static_cast<offered>(item)));
      cell.drop<Input>();
    } else if constexpr (std::is_void_v<result>) {
      static_assert(std::is_invocable_v<F&, Input&>,
                    "a stage that returns nothing passes its item on, so it must not consume it");
      std::invoke(stage, item);
    } else {
      result next = std::invoke(stage, static_cast<offered>(item));
      cell.drop<Input>();
      detail::pass_on(next, cell);
    }
  }
};

template <class Typed, class F>
stage_spec erase_stage(stage_kind kind, F& callable) noexcept {
  using output = typename Typed::output;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): an item may well be a pointer
  return {kind, static_cast<const void*>(std::addressof(callable)), &Typed::run, sizeof(output),
          alignof(output)};
}

template <class Input, class Stage, class... Rest>
void erase_stages(stage_spec* out, Stage& stage, Rest&... rest) noexcept {
  using callable = std::remove_reference_t<decltype((stage.callable))>;
  constexpr bool fits =
      std::is_invocable_v<callable&, Input&&> || std::is_invocable_v<callable&, Input&>;
  static_assert(fits, "a stage of the pipeline cannot be called with the item that comes to it");
  if constexpr (fits) {
    using typed = stage_of<callable, Input, sizeof...(Rest) == 0>;
    *out = detail::erase_stage<typed>(Stage::kind, stage.callable);
    out->name = stage.name;
    out->where = stage.where;
    if constexpr (sizeof...(Rest) != 0) {
      detail::erase_stages<typename typed::output>(out + 1, rest...);
    }
  }
}

}  // namespace filch::detail
