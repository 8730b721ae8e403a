// `critical`, `atomic`, and the program's own locks.
#include <pthread.h>

#include <cstring>
#include <new>

#include "phases.hpp"
#include "state.hpp"

namespace filch::openmp {

[[gnu::tls_model("initial-exec")]] constinit thread_local int locks_held = 0;

namespace {

// A lock under which the program's code runs, and may make tasks or wait for them. `caller` names
// it in a recording.
template <trace::lock_kind kind>
class program_lock {
 public:
  void lock(const void* caller) noexcept {
    if (trace::is_on()) [[unlikely]] {
      trace::take_recorded(word_, this, kind, name_for(caller), [&] { word_.lock(); });
    } else {
      word_.lock();
    }
    ++locks_held;
  }

  [[nodiscard]] bool try_lock(const void* caller) noexcept {
    const bool is_taken = trace::is_on() ? trace::try_recorded(word_, this, kind, name_for(caller))
                                         : word_.try_lock();
    locks_held += is_taken ? 1 : 0;
    return is_taken;
  }

  void unlock() noexcept {
    if (trace::is_on()) [[unlikely]] {
      trace::note_lock(trace::lock_step::release, this);
    }
    --locks_held;
    word_.unlock();
  }

 private:
  static trace::label name_for(const void* caller) noexcept {
    return {trace::kind::lock, {}, at_address(caller)};
  }

  word_lock word_;
};

using user_lock = program_lock<trace::lock_kind::openmp_lock>;
using critical_section = program_lock<trace::lock_kind::critical_section>;

template <class Lock>
struct alignas(line_pair) on_own_line : Lock {};

constinit on_own_line<critical_section> critical_lock;
constinit on_own_line<critical_section> atomic_lock;  // for types that have no atomic instruction

// The program cannot see that lock, and so cannot keep a fork from meeting it held.
[[gnu::constructor]] void guard_atomic_lock() noexcept {
  pthread_atfork(nullptr, nullptr, [] { ::new (&atomic_lock) decltype(atomic_lock); });
}

struct nest_lock {
  // Only the holder can find its own frame here.
  [[nodiscard]] bool is_mine() const noexcept { return holder.load(relaxed) == self().current; }
  int enter() noexcept { return holder.store(self().current, relaxed), ++depth; }

  user_lock word;
  int depth = 0;
  std::atomic<const task_frame*> holder{nullptr};
};

static_assert(sizeof(user_lock) == 4 && sizeof(nest_lock) == 8 + sizeof(void*), "as in omp.h");

// Fortran has eight bytes for a nestable lock, which may be aligned to four. They hold its address.
nest_lock* behind(const void* slot) noexcept {
  void* address = nullptr;
  std::memcpy(static_cast<void*>(&address), slot, sizeof(address));
  return static_cast<nest_lock*>(address);
}

}  // namespace

FILCH_ENTRY void GOMP_critical_start() noexcept { critical_lock.lock(FILCH_CALLER()); }
FILCH_ENTRY void GOMP_critical_end() noexcept { critical_lock.unlock(); }
// The compiler gives each name a zeroed word.
FILCH_ENTRY void GOMP_critical_name_start(critical_section* name) noexcept {
  name->lock(FILCH_CALLER());
}
FILCH_ENTRY void GOMP_critical_name_end(critical_section* name) noexcept { name->unlock(); }
FILCH_ENTRY void GOMP_atomic_start() noexcept { atomic_lock.lock(FILCH_CALLER()); }
FILCH_ENTRY void GOMP_atomic_end() noexcept { atomic_lock.unlock(); }

FILCH_ENTRY void omp_init_lock(user_lock* lock) noexcept { ::new (lock) user_lock; }
FILCH_ENTRY void omp_destroy_lock(user_lock*) noexcept {}
FILCH_ENTRY void omp_set_lock(user_lock* lock) noexcept { lock->lock(FILCH_CALLER()); }
FILCH_ENTRY void omp_unset_lock(user_lock* lock) noexcept { lock->unlock(); }
FILCH_ENTRY int omp_test_lock(user_lock* lock) noexcept {
  return lock->try_lock(FILCH_CALLER()) ? 1 : 0;
}

FILCH_ENTRY void omp_init_nest_lock(nest_lock* lock) noexcept { ::new (lock) nest_lock; }
FILCH_ENTRY void omp_destroy_nest_lock(nest_lock*) noexcept {}

FILCH_ENTRY void omp_set_nest_lock(nest_lock* lock) noexcept {
  if (!lock->is_mine()) lock->word.lock(FILCH_CALLER());
  lock->enter();
}

FILCH_ENTRY int omp_test_nest_lock(nest_lock* lock) noexcept {
  return lock->is_mine() || lock->word.try_lock(FILCH_CALLER()) ? lock->enter() : 0;
}

FILCH_ENTRY void omp_unset_nest_lock(nest_lock* lock) noexcept {
  if (--lock->depth != 0) return;
  lock->holder.store(nullptr, relaxed);
  lock->word.unlock();
}

// ---- Fortran.

FILCH_ENTRY void omp_init_lock_(user_lock* lock) noexcept { omp_init_lock(lock); }
FILCH_ENTRY void omp_destroy_lock_(user_lock*) noexcept {}
FILCH_ENTRY void omp_set_lock_(user_lock* lock) noexcept { lock->lock(FILCH_CALLER()); }
FILCH_ENTRY void omp_unset_lock_(user_lock* lock) noexcept { lock->unlock(); }
FILCH_ENTRY int omp_test_lock_(user_lock* lock) noexcept { return omp_test_lock(lock); }

FILCH_ENTRY void omp_init_nest_lock_(void* slot) noexcept {
  void* const address = ::operator new(sizeof(nest_lock));
  omp_init_nest_lock(static_cast<nest_lock*>(address));
  std::memcpy(slot, static_cast<const void*>(&address), sizeof(address));
}
FILCH_ENTRY void omp_destroy_nest_lock_(void* slot) noexcept { ::operator delete(behind(slot)); }
FILCH_ENTRY void omp_set_nest_lock_(void* slot) noexcept { omp_set_nest_lock(behind(slot)); }
FILCH_ENTRY void omp_unset_nest_lock_(void* slot) noexcept { omp_unset_nest_lock(behind(slot)); }
FILCH_ENTRY int omp_test_nest_lock_(void* slot) noexcept {
  return omp_test_nest_lock(behind(slot));
}

}  // namespace filch::openmp
