// The C library's locks, each passed on to it and told to the recorder.
//
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those names are reserved
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>

#include "interpose.hpp"

namespace filch::watch {
namespace {

using detail::trace::lock_kind;
using detail::trace::lock_step;

// The recorder's own thread-locals may be allocated on first use, so it hears only of threads that
// it has met, and not of what they lock while they are in it.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_followed = false;

class listener {
 public:
  explicit operator bool() const noexcept { return to_ != nullptr; }

  void want(const void* lock, lock_kind kind, const void* caller) const noexcept {
    tell([&] { to_->want_lock(lock, kind, caller); });
  }
  void note(lock_step what, const void* lock) const noexcept {
    tell([&] { to_->note_lock(what, lock); });
  }

 private:
  template <class Call>
  static void tell(const Call& call) noexcept {
    const int error = errno;
    is_followed = false;
    call();
    is_followed = true;
    errno = error;
  }

  const watcher* const to_ = is_followed ? lock_watcher.load() : nullptr;
};

// A robust mutex whose owner has died is taken too.
bool is_taken(int result) noexcept { return result == 0 || result == EOWNERDEAD; }

template <class Try>
int try_to_take(const void* lock, lock_kind kind, const void* caller, const Try& attempt) {
  const listener to;
  if (!to) return attempt();
  to.want(lock, kind, caller);
  const int result = attempt();
  if (is_taken(result)) to.note(lock_step::hold, lock);
  return result;
}

// A lock is contended if an attempt on it fails.
template <class Try, class Wait>
int take(const void* lock, lock_kind kind, const void* caller, const Try& attempt,
         const Wait& wait) {
  const listener to;
  if (!to) return wait();
  int result = try_to_take(lock, kind, caller, attempt);
  if (is_taken(result)) return result;
  to.note(lock_step::wait, lock);
  result = wait();
  to.note(is_taken(result) ? lock_step::hold : lock_step::give_up, lock);
  return result;
}

// A failed attempt on a robust mutex that cannot be recovered leaves it locked for good. So such a
// mutex always counts as contended.
bool is_robust([[maybe_unused]] const pthread_mutex_t* mutex) noexcept {
#if defined(__GLIBC__)
  constexpr int robust_flag = 16;
  return (__atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED) & robust_flag) != 0;
#else
  return false;
#endif
}

template <class Wait>
int take_mutex(pthread_mutex_t* mutex, const void* caller, const Wait& wait) {
  const auto attempt = [&] {
    return is_robust(mutex) ? EBUSY : FILCH_NEXT(pthread_mutex_trylock)(mutex);
  };
  return take(mutex, lock_kind::mutex, caller, attempt, wait);
}

template <class Wait>
int take_to_read(pthread_rwlock_t* lock, const void* caller, const Wait& wait) {
  const auto attempt = [&] { return FILCH_NEXT(pthread_rwlock_tryrdlock)(lock); };
  return take(lock, lock_kind::read_lock, caller, attempt, wait);
}

template <class Wait>
int take_to_write(pthread_rwlock_t* lock, const void* caller, const Wait& wait) {
  const auto attempt = [&] { return FILCH_NEXT(pthread_rwlock_trywrlock)(lock); };
  return take(lock, lock_kind::write_lock, caller, attempt, wait);
}

void release(const void* lock) noexcept {
  if (const listener to; to) to.note(lock_step::release, lock);
}

template <class Wait>
auto sleep_on(const void* address, lock_kind kind, const void* caller, const Wait& wait) {
  const listener to;
  if (!to) return wait();
  to.want(address, kind, caller);
  to.note(lock_step::wait, address);
  const auto result = wait();
  to.note(lock_step::give_up, address);
  return result;
}

template <class Wait>
int await(pthread_cond_t* condition, pthread_mutex_t* mutex, const void* caller, const Wait& wait) {
  const listener to;
  if (!to) return wait();
  to.note(lock_step::release, mutex);
  const int result = sleep_on(condition, lock_kind::condition_variable, caller, wait);
  to.want(mutex, lock_kind::mutex, caller);
  to.note(lock_step::hold, mutex);
  return result;
}

[[gnu::constructor]] void find_lock_functions() noexcept {
  look_up(FILCH_NEXT(pthread_cond_timedwait), FILCH_NEXT(pthread_cond_wait),
          FILCH_NEXT(pthread_mutex_lock), FILCH_NEXT(pthread_mutex_timedlock),
          FILCH_NEXT(pthread_mutex_trylock), FILCH_NEXT(pthread_mutex_unlock),
          FILCH_NEXT(pthread_rwlock_rdlock), FILCH_NEXT(pthread_rwlock_timedrdlock),
          FILCH_NEXT(pthread_rwlock_timedwrlock), FILCH_NEXT(pthread_rwlock_tryrdlock),
          FILCH_NEXT(pthread_rwlock_trywrlock), FILCH_NEXT(pthread_rwlock_unlock),
          FILCH_NEXT(pthread_rwlock_wrlock), FILCH_NEXT(syscall));
#if FILCH_GLIBC_MINOR >= 30
  look_up(FILCH_NEXT(pthread_cond_clockwait), FILCH_NEXT(pthread_mutex_clocklock),
          FILCH_NEXT(pthread_rwlock_clockrdlock), FILCH_NEXT(pthread_rwlock_clockwrlock));
#endif
}

}  // namespace

void follow_this_thread() noexcept { is_followed = true; }

FILCH_STAND_IN int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  return take_mutex(mutex, FILCH_CALLER(), [&] { return FILCH_NEXT(pthread_mutex_lock)(mutex); });
}

FILCH_STAND_IN int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  return try_to_take(mutex, lock_kind::mutex, FILCH_CALLER(),
                     [&] { return FILCH_NEXT(pthread_mutex_trylock)(mutex); });
}

FILCH_STAND_IN int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* until) noexcept {
  return take_mutex(mutex, FILCH_CALLER(),
                    [&] { return FILCH_NEXT(pthread_mutex_timedlock)(mutex, until); });
}

FILCH_STAND_IN int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  release(mutex);
  return FILCH_NEXT(pthread_mutex_unlock)(mutex);
}

FILCH_STAND_IN int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  return take_to_read(lock, FILCH_CALLER(),
                      [&] { return FILCH_NEXT(pthread_rwlock_rdlock)(lock); });
}

FILCH_STAND_IN int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
  return take_to_write(lock, FILCH_CALLER(),
                       [&] { return FILCH_NEXT(pthread_rwlock_wrlock)(lock); });
}

FILCH_STAND_IN int pthread_rwlock_tryrdlock(pthread_rwlock_t* lock) noexcept {
  return try_to_take(lock, lock_kind::read_lock, FILCH_CALLER(),
                     [&] { return FILCH_NEXT(pthread_rwlock_tryrdlock)(lock); });
}

FILCH_STAND_IN int pthread_rwlock_trywrlock(pthread_rwlock_t* lock) noexcept {
  return try_to_take(lock, lock_kind::write_lock, FILCH_CALLER(),
                     [&] { return FILCH_NEXT(pthread_rwlock_trywrlock)(lock); });
}

FILCH_STAND_IN int pthread_rwlock_timedrdlock(pthread_rwlock_t* lock,
                                              const timespec* until) noexcept {
  return take_to_read(lock, FILCH_CALLER(),
                      [&] { return FILCH_NEXT(pthread_rwlock_timedrdlock)(lock, until); });
}

FILCH_STAND_IN int pthread_rwlock_timedwrlock(pthread_rwlock_t* lock,
                                              const timespec* until) noexcept {
  return take_to_write(lock, FILCH_CALLER(),
                       [&] { return FILCH_NEXT(pthread_rwlock_timedwrlock)(lock, until); });
}

FILCH_STAND_IN int pthread_rwlock_unlock(pthread_rwlock_t* lock) noexcept {
  release(lock);
  return FILCH_NEXT(pthread_rwlock_unlock)(lock);
}

FILCH_STAND_IN int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return await(condition, mutex, FILCH_CALLER(),
               [&] { return FILCH_NEXT(pthread_cond_wait)(condition, mutex); });
}

FILCH_STAND_IN int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                          const timespec* until) {
  return await(condition, mutex, FILCH_CALLER(),
               [&] { return FILCH_NEXT(pthread_cond_timedwait)(condition, mutex, until); });
}

#if FILCH_GLIBC_MINOR >= 30

FILCH_STAND_IN int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                                           const timespec* until) noexcept {
  return take_mutex(mutex, FILCH_CALLER(),
                    [&] { return FILCH_NEXT(pthread_mutex_clocklock)(mutex, clock, until); });
}

FILCH_STAND_IN int pthread_rwlock_clockrdlock(pthread_rwlock_t* lock, clockid_t clock,
                                              const timespec* until) noexcept {
  return take_to_read(lock, FILCH_CALLER(),
                      [&] { return FILCH_NEXT(pthread_rwlock_clockrdlock)(lock, clock, until); });
}

FILCH_STAND_IN int pthread_rwlock_clockwrlock(pthread_rwlock_t* lock, clockid_t clock,
                                              const timespec* until) noexcept {
  return take_to_write(lock, FILCH_CALLER(),
                       [&] { return FILCH_NEXT(pthread_rwlock_clockwrlock)(lock, clock, until); });
}

FILCH_STAND_IN int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                          clockid_t clock, const timespec* until) {
  return await(condition, mutex, FILCH_CALLER(),
               [&] { return FILCH_NEXT(pthread_cond_clockwait)(condition, mutex, clock, until); });
}

#endif

// Rust's locks, and C++'s semaphores, latches and futures, come to the C library only to sleep.
FILCH_STAND_IN long syscall(long number, ...) noexcept {
  std::array<long, 6> given{};
  std::va_list rest;
  va_start(rest, number);
  for (long& each : given) each = va_arg(rest, long);
  va_end(rest);
  const auto call = [&] {
    return FILCH_NEXT(syscall)(number, given[0], given[1], given[2], given[3], given[4], given[5]);
  };
  const int operation = static_cast<int>(given[1]) & FUTEX_CMD_MASK;
  if (number != SYS_futex || (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)) {
    return call();
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return sleep_on(reinterpret_cast<const void*>(given[0]), lock_kind::futex, FILCH_CALLER(), call);
}

}  // namespace filch::watch
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
