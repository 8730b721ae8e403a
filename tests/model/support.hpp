// What the models of the library share.
#pragma once

#include <span>

#include "checker/model.hpp"
#include "checker/system.hpp"
#include "filch/pool.hpp"

namespace model {

// Its count is a plain `int`, so making, running and checking it must each happen before the next.
class work {
 public:
  void run() noexcept { require(++runs_ == 1, "work ran twice"); }
  void check() const noexcept { require(runs_ == 1, "work was not run"); }
  [[nodiscard]] bool has_run() const noexcept { return runs_ != 0; }

 private:
  int runs_ = 0;
};

inline void check_all(std::span<const work> all) noexcept {
  for (const work& each : all) each.check();
}

// Work that some other thread must start: waiting for it neither helps nor lends a slot.
class awaited_work : public work {
 public:
  void run() noexcept {
    started_.set();
    work::run();
  }
  void await_start() const noexcept { started_.wait(); }

 private:
  event started_;
};

// A pool on a system that may lack the heavy fence. Its workers are not started, or are starting
// and looking for work, or are asleep.
class any_pool : public filch::pool {
 public:
  explicit any_pool(int threads) : any_pool({.threads = threads}) {}
  explicit any_pool(const filch::pool_options& options) : pool(on_any_system(options)) {
    if (choose(3) == 0) return;
    try_start();
    if (maybe()) await_quiet();
  }

 private:
  static filch::pool_options on_any_system(const filch::pool_options& options) {
    system::settings().has_heavy_fence = choose(4) != 0;
    return options;
  }
};

inline filch::priority any_priority() { return static_cast<filch::priority>(choose(3)); }

// Whether `body` throws an `Error`.
template <class Error, class Body>
[[nodiscard]] bool throws(const Body& body) {
  try {
    body();
  } catch (const Error&) {
    return true;
  }
  return false;
}

}  // namespace model
