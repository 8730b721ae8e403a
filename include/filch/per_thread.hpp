// Scratch state for each thread of a loop.
#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <thread>
#include <type_traits>
#include <utility>

#include "filch/detail/config.hpp"
#include "filch/detail/seam.hpp"

namespace filch {

/// One T for each thread that asks for it, in any pool or in none. `local` may be called from
/// many threads at once. The other members are for when no thread is using it.
template <class T>
class per_thread {
  struct slot;
  template <class Value>
  class basic_iterator;

 public:
  using value_type = T;
  using iterator = basic_iterator<T>;
  using const_iterator = basic_iterator<const T>;

  /// Each value starts as `T()`.
  per_thread() : per_thread([] { return T(); }) {}

  /// Each value starts as `make()`, called on its own thread. Calls may overlap.
  template <class Make>
    requires std::is_invocable_v<std::decay_t<Make>&>
  explicit per_thread(Make&& make)
      : maker_(std::make_unique<maker_from<std::decay_t<Make>>>(std::forward<Make>(make))) {}

  ~per_thread() { clear(); }

  per_thread(const per_thread&) = delete;
  per_thread& operator=(const per_thread&) = delete;

  /// This thread's value, built by its first call. The address never changes.
  T& local() {
    const std::thread::id me = std::this_thread::get_id();
    std::uint64_t path = path_of(me);
    link* at = &root_;
    // Acquire: pairs with the release in `add`, for the slot's owner and children.
    while (slot* const there = at->load(detail::acquire)) {
      if (there->owner == me) return there->value;
      at = &there->step(path);
    }
    return add(me, at, path);
  }

  /// The values that have been built, in no particular order.
  iterator begin() noexcept { return iterator(newest_.load(detail::relaxed)); }
  iterator end() noexcept { return {}; }
  const_iterator begin() const noexcept { return const_iterator(newest_.load(detail::relaxed)); }
  const_iterator end() const noexcept { return {}; }

  [[nodiscard]] bool empty() const noexcept { return begin() == end(); }
  [[nodiscard]] std::size_t size() const noexcept {
    return static_cast<std::size_t>(std::distance(begin(), end()));
  }

  /// Destroys every value.
  void clear() noexcept {
    root_.store(nullptr, detail::relaxed);
    slot* next = newest_.exchange(nullptr, detail::relaxed);
    while (next != nullptr) delete std::exchange(next, next->older);
  }

 private:
  using link = std::atomic<slot*>;

  struct maker {
    virtual ~maker() = default;
    virtual T make() = 0;
  };

  template <class Make>
  struct maker_from final : maker {
    explicit maker_from(Make from) : callable(std::move(from)) {}
    T make() override { return static_cast<T>(std::invoke(callable)); }
    Make callable;
  };

  // Slots form a four-way tree that only grows. A thread's slot is somewhere on the path that
  // its hash spells, two bits to a level, so a search takes no lock and about log4 P steps.
  struct slot {
    slot(std::thread::id thread, maker& source) : owner(thread), value(source.make()) {}

    link& step(std::uint64_t& path) noexcept {
      return children[static_cast<std::size_t>(std::exchange(path, path << 2) >> 62)];
    }

    const std::thread::id owner;
    std::array<link, 4> children{};
    slot* older = nullptr;
    // Apart from the members above, which other threads read on their way past.
    alignas(detail::line_pair) alignas(T) T value;
  };

  template <class Value>
  class basic_iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using pointer = Value*;
    using reference = Value&;

    basic_iterator() = default;
    explicit basic_iterator(slot* at) noexcept : at_(at) {}

    Value& operator*() const noexcept { return at_->value; }
    Value* operator->() const noexcept { return std::addressof(at_->value); }
    basic_iterator& operator++() noexcept { return *this = basic_iterator(at_->older); }
    basic_iterator operator++(int) noexcept {
      return basic_iterator(std::exchange(at_, at_->older));
    }
    bool operator==(const basic_iterator&) const = default;

   private:
    slot* at_ = nullptr;
  };

  // Some libraries hash an id to its address. Multiplying brings every bit of that to the top.
  static std::uint64_t path_of(std::thread::id thread) noexcept {
    return std::hash<std::thread::id>{}(thread)*std::uint64_t{0x9e3779b97f4a7c15};
  }

  FILCH_COLD T& add(std::thread::id me, link* at, std::uint64_t path) {
    slot* const fresh = new slot(me, *maker_);
    // Relaxed: the list is read only once the threads' work has been waited for.
    fresh->older = newest_.exchange(fresh, detail::relaxed);
    // Pairs with the acquire in `local`, and with itself when another thread takes the link first.
    for (slot* there = nullptr; !at->compare_exchange_strong(there, fresh, detail::acq_rel);) {
      at = &std::exchange(there, nullptr)->step(path);
    }
    return fresh->value;
  }

  const std::unique_ptr<maker> maker_;
  link root_{nullptr};
  link newest_{nullptr};
};

template <class Make>
per_thread(Make) -> per_thread<std::remove_cvref_t<std::invoke_result_t<Make&>>>;

}  // namespace filch
