// A variable that every copy of filch in a process has in common: see scheduler/copies.cpp.
#pragma once

#include "filch/detail/config.hpp"

namespace filch::detail {

template <class T>
class process_wide {
 public:
  [[nodiscard]] T& operator*() const noexcept { return *in_use_; }
  [[nodiscard]] T* operator->() const noexcept { return in_use_; }

  // Called as this copy is loaded, before anything has used the variable.
  void follow(const process_wide& first) noexcept { in_use_ = first.in_use_; }
  [[nodiscard]] bool is_own() const noexcept { return in_use_ == &own_; }

 private:
  T* in_use_ = &own_;
  alignas(line_pair) T own_{};  // writes to it leave the pointer's cache line alone
};

}  // namespace filch::detail
