#include "scheduler/process.hpp"

#include <mutex>

#include "memory/storage.hpp"
#include "platform/platform.hpp"
#include "scheduler/hooks.hpp"
#include "scheduler/interface.hpp"

namespace filch::detail {

constinit process_wide<process_state> process;

namespace {

void before_fork() {
  process->pools_mutex.lock();
  lock_storage();
}

void after_fork() {
  unlock_storage();
  process->pools_mutex.unlock();
}

void enter_child() {
  listed_pool::forget_all();
  after_fork();
  ++process->forks_so_far;
  context::forget_all();
  for (auto& each : process->stripes) each.pins.store(0, relaxed);
}

void watch_forks() noexcept {
  if (!process.is_own()) return;  // the first copy's handlers serve for all
  // Not a guarded static, which a fork could copy half-initialized.
  static constinit std::atomic<bool> registered{false};
  if (!registered.exchange(true)) platform::on_fork(&before_fork, &after_fork, &enter_child);
}

// At load too: a fork could otherwise fall between the flag and the registration, or meet the lock
// of the task storage, which the first `submit` takes before any pool exists.
[[maybe_unused]] const bool watching_from_load = (watch_forks(), true);

}  // namespace

void prepare_process() noexcept {
  watch_forks();
  platform::calibrate_clock();
  trace::note_pool();
}

// The pin is taken before the waiter reads its latch, and the destructor opens that latch before
// it reads the pins. It reads them by a write, so either it sees the pin or the pin acquires the
// opening from it.
pool_pin::pool_pin() noexcept : pins_(process->stripes[stripe_of_this_thread()].pins) {
  pins_.fetch_add(1, acquire);
}
pool_pin::~pool_pin() { pins_.fetch_sub(1, release); }

void pool_pin::wait_for_all() noexcept {
  for (auto& each : process->stripes) {
    while (each.pins.fetch_add(0, acq_rel) != 0) platform::yield();
  }
}

pool_id new_pool_id() noexcept {
  const std::lock_guard lock(process->pools_mutex);
  return pool_id{++process->pools_so_far};
}

listed_pool::listed_pool(scheduler& pool) noexcept : pool_(pool) {
  const std::lock_guard lock(process->pools_mutex);
  listed_pool* const next = process->first_pool.load(relaxed);
  next_.store(next, relaxed);
  if (next != nullptr) next->back_ = &next_;
  process->first_pool.store(this, release);
}

void listed_pool::withdraw() noexcept {
  {
    const std::lock_guard lock(process->pools_mutex);
    if (back_ == nullptr) return;
    listed_pool* const next = next_.load(relaxed);
    if (next != nullptr) next->back_ = back_;
    std::exchange(back_, nullptr)->store(next, release);
  }
  pool_pin::wait_for_all();
}

void listed_pool::forget_all() noexcept { process->first_pool.store(nullptr, relaxed); }

}  // namespace filch::detail
