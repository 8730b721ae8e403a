// A stream of items through a series of stages.
#pragma once

#include <array>
#include <concepts>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "filch/count.hpp"
#include "filch/detail/config.hpp"
#include "filch/detail/stage.hpp"
#include "filch/detail/wrong_call.hpp"
#include "filch/errors.hpp"

namespace filch {

struct pipeline_options {
  /// The most items that have left the source and not the last stage. It must be at least 1.
  count max_in_flight{};
  /// Looked at before each call of the source or of a stage. If a stop is requested before the
  /// pipeline ends, it throws `cancelled`.
  std::stop_token stop{};
};

namespace detail {

template <stage_kind Kind, class F>
struct stage {
  static constexpr stage_kind kind = Kind;
  F callable;
  std::string name;
  source_line where;
};

// The type of `parallel_stage` and its like.
template <stage_kind Kind>
struct stage_maker {
  template <class F>
  [[nodiscard]] stage<Kind, std::decay_t<F>> operator()(
      std::string_view name, F&& callable, source_line where = source_line::here()) const {
    return {std::forward<F>(callable), std::string(name), where};
  }
  template <class F>
  [[nodiscard]] stage<Kind, std::decay_t<F>> operator()(
      F&& callable, source_line where = source_line::here()) const {
    return (*this)({}, std::forward<F>(callable), where);
  }
};

template <class T>
concept pipeline_stage = std::same_as<decltype(std::remove_cvref_t<T>::kind), const stage_kind>;

// If the source can be called, the fault is in the stages.
struct wrong_pipeline {
  FILCH_REFUSE_IF(wrong_pipeline, !std::invocable<T>,
                  "the source of a pipeline takes no arguments and returns a std::optional, which "
                  "is empty at the end");
  FILCH_REFUSE_IF(wrong_pipeline, std::invocable<T>,
                  "a pipeline needs stages after its source, each made by parallel_stage, "
                  "ordered_stage or serial_stage");
};

// The first of `stages` is the source.
[[nodiscard]] FILCH_API status run_pipeline(std::span<const stage_spec> stages,
                                            const pipeline_options& options);

}  // namespace detail

// Each of these is called with a callable, which it keeps, or with a name for profiles and then
// one.

/// A stage that takes many items at once. Its callable is one object, called from several threads.
inline constexpr detail::stage_maker<detail::stage_kind::parallel> parallel_stage;

/// A stage that takes one item at a time, in the order of the source.
inline constexpr detail::stage_maker<detail::stage_kind::ordered> ordered_stage;

/// A stage that takes one item at a time, in any order.
inline constexpr detail::stage_maker<detail::stage_kind::serial> serial_stage;

/// As `pipeline`, but returns a status in place of throwing `cancelled` or `std::invalid_argument`.
template <std::invocable Source, detail::pipeline_stage... Stages>
[[nodiscard]] status try_pipeline(const pipeline_options& options, Source&& source,
                                  Stages&&... stages) {
  constexpr bool has_source = detail::pipeline_source<Source>;
  constexpr bool has_stages = sizeof...(Stages) != 0;
  static_assert(has_source,
                "the source of a pipeline must return a std::optional, which is empty at the end");
  static_assert(has_stages, "a pipeline needs a stage after its source");
  if constexpr (has_source && has_stages) {
    auto pull = [&source]() -> decltype(auto) { return source(); };  // a function is no object
    using typed = detail::source_of<decltype(pull)>;
    std::array<detail::stage_spec, 1 + sizeof...(Stages)> erased{
        detail::erase_stage<typed>(detail::stage_kind::source, pull)};
    erased[0].name = "source";
    detail::erase_stages<typename typed::output>(&erased[1], stages...);
    return detail::run_pipeline(erased, options);
  } else {
    return status::invalid_argument;
  }
}

template <std::invocable Source, detail::pipeline_stage... Stages>
[[nodiscard]] status try_pipeline(count max_in_flight, Source&& source, Stages&&... stages) {
  return filch::try_pipeline(pipeline_options{max_in_flight}, source, stages...);
}

/// Calls `source`, one call at a time, until it returns an empty `std::optional`, and takes each
/// item through the stages, in the current pool and on this thread too.
///
/// What a stage returns is the next one's item. An empty `std::optional` drops the item, and a
/// stage that returns nothing passes on the one that it was given. The first exception ends the
/// pipeline, and is rethrown.
template <std::invocable Source, detail::pipeline_stage... Stages>
void pipeline(const pipeline_options& options, Source&& source, Stages&&... stages) {
  const status result = filch::try_pipeline(options, source, stages...);
  if (result == status::cancelled) detail::raise_cancelled();
  if (result == status::invalid_argument) {
    detail::raise_invalid_argument("a pipeline's max_in_flight must be at least 1");
  }
}

template <std::invocable Source, detail::pipeline_stage... Stages>
void pipeline(count max_in_flight, Source&& source, Stages&&... stages) {
  filch::pipeline(pipeline_options{max_in_flight}, source, stages...);
}

template <int = 0>
status try_pipeline(const pipeline_options&, detail::wrong_pipeline, detail::any_argument = {},
                    detail::any_argument = {}, detail::any_argument = {},
                    detail::any_argument = {});
template <int = 0>
status try_pipeline(count, detail::wrong_pipeline, detail::any_argument = {},
                    detail::any_argument = {}, detail::any_argument = {},
                    detail::any_argument = {});
template <int = 0>
void pipeline(const pipeline_options&, detail::wrong_pipeline, detail::any_argument = {},
              detail::any_argument = {}, detail::any_argument = {}, detail::any_argument = {});
template <int = 0>
void pipeline(count, detail::wrong_pipeline, detail::any_argument = {}, detail::any_argument = {},
              detail::any_argument = {}, detail::any_argument = {});

}  // namespace filch
