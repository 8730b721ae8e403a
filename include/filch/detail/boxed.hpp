// Keeping large values off the stack. A recursive algorithm holds a few values at every level, so
// it could overflow on a value that the serial loop holds once.
#pragma once

#include <type_traits>
#include <utility>

#include "filch/detail/config.hpp"

namespace filch::detail {

template <class T>
concept large = std::is_object_v<T> && (sizeof(T) > 8192);

// A T on the heap.
template <class T>
class boxed {
 public:
  // Not inlined, so that the temporaries of `make` do not stay in the caller's frame.
  template <class Make, class... Args>
  FILCH_NOINLINE static boxed made_by(Make& make, Args&&... args) {
    return boxed(new cell{static_cast<T>(make(std::forward<Args>(args)...))});
  }

  boxed(const boxed& other) : cell_(new cell(*other.cell_)) {}
  boxed(boxed&& other) noexcept : cell_(std::exchange(other.cell_, nullptr)) {}
  boxed& operator=(boxed other) noexcept {
    std::swap(cell_, other.cell_);
    return *this;
  }
  ~boxed() { delete cell_; }

  T& value() noexcept { return cell_->value; }

 private:
  struct cell {
    T value;
  };

  explicit boxed(cell* made) noexcept : cell_(made) {}

  cell* cell_;
};

// A T, boxed if it is large.
template <class T>
using held = std::conditional_t<large<T>, boxed<T>, T>;

// The result of `make(args...)`, converted to T.
template <class T, class Make, class... Args>
FILCH_INLINE held<T> hold(Make&& make, Args&&... args) {
  if constexpr (large<T>) {
    return boxed<T>::made_by(make, std::forward<Args>(args)...);
  } else {
    return static_cast<T>(make(std::forward<Args>(args)...));
  }
}

// The T in a `held<T>`, as an rvalue if that is one.
template <class T>
FILCH_INLINE T&& contents(T&& value) noexcept {
  return std::forward<T>(value);
}
template <class T>
T& contents(boxed<T>& box) noexcept {
  return box.value();
}
template <class T>
T&& contents(boxed<T>&& box) noexcept {
  return std::move(box.value());
}

template <class Step>
FILCH_NOINLINE auto out_of_line(const Step& step) {
  return step();
}

// Runs a step that may have temporaries of type T: in a frame of its own, if they are large.
template <class T, class Step>
FILCH_INLINE auto with_temporaries(const Step& step) {
  if constexpr (large<T>) {
    return detail::out_of_line(step);
  } else {
    return step();
  }
}

}  // namespace filch::detail
