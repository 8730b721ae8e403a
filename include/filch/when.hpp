// One future from several.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <ranges>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "filch/future.hpp"

namespace filch {

/// What `when_any` gives: all the futures that it was given, and which of them is ready.
template <class Futures>
struct when_any_result {
  std::size_t index = 0;
  Futures futures;
};

namespace detail {

template <class T>
future<T> as_future(future<T>&& input) noexcept {
  return std::move(input);
}
template <class T>
shared_future<T> as_future(shared_future<T> input) noexcept {
  return input;
}
template <class T>
future<T> as_future(filch::task<T>&& input) {
  return filch::submit(std::move(input));
}

// A future or a task that is given up, or a shared future.
template <class Input>
concept future_like = requires(Input&& input) { detail::as_future(std::forward<Input>(input)); };

template <class Input>
using future_for = decltype(detail::as_future(std::declval<Input>()));

// The elements of a range are moved only out of a container that is given up.
template <class Range>
using element_of = std::conditional_t<
    std::is_lvalue_reference_v<Range> || std::ranges::view<std::remove_cvref_t<Range>>,
    std::ranges::range_reference_t<Range>, std::ranges::range_rvalue_reference_t<Range>>;

template <class Range>
concept future_range = std::ranges::input_range<Range> && future_like<element_of<Range>>;

struct wrong_input {
  FILCH_REFUSE_IF(wrong_input, true,
                  "when_all and when_any take futures and tasks, or one range of them, and use "
                  "them up: pass a named one with std::move");
};

template <class Range>
auto to_futures(Range&& inputs) {
  std::vector<future_for<element_of<Range>>> futures;
  if constexpr (std::ranges::sized_range<Range>) futures.reserve(std::ranges::size(inputs));
  for (auto&& input : inputs) {
    futures.push_back(detail::as_future(static_cast<element_of<Range>>(input)));
  }
  return futures;
}

template <class... Futures, class Visit>
void each_future(const std::tuple<Futures...>& futures, Visit visit) {
  std::apply([&](const auto&... input) { (visit(future_access::state(input)), ...); }, futures);
}
template <class Future, class Visit>
void each_future(const std::vector<Future>& futures, Visit visit) {
  for (const Future& input : futures) visit(future_access::state(input));
}

template <class... Futures>
std::array<link, sizeof...(Futures)> links_for(const std::tuple<Futures...>&) noexcept {
  return {};
}
template <class Future>
std::vector<link> links_for(const std::vector<Future>& futures) {
  return std::vector<link>(futures.size());
}

template <class... Futures>
auto values_of(std::tuple<Futures...>& futures) {
  using values = std::tuple<or_monostate<typename Futures::value_type>...>;
  return std::apply(
      [](auto&... input) {
        return values{detail::call([&]() -> decltype(auto) { return input.get(); })...};
      },
      futures);
}
template <class Future>
auto values_of([[maybe_unused]] std::vector<Future>& futures) {
  using value = typename Future::value_type;
  if constexpr (!std::is_void_v<value>) {
    using wrapped = std::reference_wrapper<std::remove_reference_t<value>>;
    std::vector<std::conditional_t<std::is_reference_v<value>, wrapped, value>> values;
    values.reserve(futures.size());
    for (Future& input : futures) values.push_back(input.get());
    return values;
  }
}

template <class Futures>
struct all_of {
  static constexpr trigger when = trigger::after_all;
  using result = decltype(detail::values_of(std::declval<Futures&>()));

  explicit all_of(Futures&& inputs) noexcept : futures(std::move(inputs)) {}

  void operator()(result_state<result>& out) noexcept {
    bool failed = false;
    detail::each_future(futures, [&](auto& input) {
      failed = failed || input.passes_failure_to(out);
      static_cast<void>(input.read_error());  // the first error stands for them all
    });
    if (!failed) out.fill([this] { return detail::values_of(futures); });
  }

  Futures futures;
};

template <class Futures>
struct any_of {
  static constexpr trigger when = trigger::after_any;
  using result = when_any_result<Futures>;

  explicit any_of(Futures&& inputs) noexcept : futures(std::move(inputs)) {}

  void operator()(result_state<result>& out) noexcept {
    std::size_t index = 0;
    bool found = false;
    detail::each_future(futures, [&](const future_state& input) {
      found = found || input.is_ready();
      if (!found) ++index;
    });
    out.fill([&] { return result{index, std::move(futures)}; });
  }

  Futures futures;
};

template <template <class> class Recipe, class Futures>
auto combine(Futures futures) {
  using recipe = Recipe<Futures>;
  using result = typename recipe::result;
  auto links = detail::links_for(futures);
  detail::each_future(futures, [&links, next = std::size_t{0}](future_state& input) mutable {
    links[next++].input = &input;
  });
  auto& state = detail::create<dependent_state<result, recipe, decltype(links)>>(
      recipe::when, std::move(links), std::move(futures));
  state.prepare(pool_id::none, {}, {});
  state.attach();
  return future<result>(state);
}

}  // namespace detail

/// A future of the tuple of all the results, with `std::monostate` for `void`. It is ready once all
/// the inputs are, and has the error of the first among them that has one.
template <detail::future_like... Inputs>
[[nodiscard]] auto when_all(Inputs&&... inputs) {
  return detail::combine<detail::all_of>(std::tuple<detail::future_for<Inputs>...>{
      detail::as_future(std::forward<Inputs>(inputs))...});
}

/// The same for a range: a future of a vector of the results, or a `future<void>`.
template <detail::future_range Range>
[[nodiscard]] auto when_all(Range&& inputs) {
  return detail::combine<detail::all_of>(detail::to_futures(std::forward<Range>(inputs)));
}

/// A future that is ready as soon as one input is, and gives all of them back in a tuple. A wait
/// for it runs none of them.
template <detail::future_like... Inputs>
  requires(sizeof...(Inputs) > 0)
[[nodiscard]] auto when_any(Inputs&&... inputs) {
  return detail::combine<detail::any_of>(std::tuple<detail::future_for<Inputs>...>{
      detail::as_future(std::forward<Inputs>(inputs))...});
}

/// The same for a range, which must not be empty. The futures come back in a vector.
template <detail::future_range Range>
[[nodiscard]] auto when_any(Range&& inputs) {
  auto futures = detail::to_futures(std::forward<Range>(inputs));
  if (futures.empty()) detail::raise_invalid_argument("when_any needs at least one future");
  return detail::combine<detail::any_of>(std::move(futures));
}

template <int = 0>
detail::any_result when_all(detail::wrong_input, detail::any_argument = {},
                            detail::any_argument = {}, detail::any_argument = {});
template <int = 0>
detail::any_result when_any(detail::wrong_input, detail::any_argument = {},
                            detail::any_argument = {}, detail::any_argument = {});

}  // namespace filch
