// The one recording that a process can have under way, and each thread's access to it.
//
// A thread records into a slot of its own, under that slot's lock, which nobody else takes until
// the recording stops. Slots are numbered by recording and are never freed, so a thread may keep
// its pointer for good: it locks, and finds out from the number whether the slot is still its own.
// The registry's mutex is taken before a slot's lock, and never while one is held.
#pragma once

#include <cstdint>
#include <optional>

#include "trace/recorder.hpp"

namespace filch::detail::trace {

// Recordings are numbered from 1.
using session_number = std::uint64_t;

// 0 if a recording is under way already. With no `events_per_thread`, brief things are summed so
// that the events last for any run.
[[nodiscard]] session_number start_session(std::optional<std::uint64_t> events_per_thread);

// From now on, each recorded thread calls this, and its locks then come to
// `recorder::want_watched_lock`.
void expect_every_lock(void (*follow_this_thread)() noexcept) noexcept;

// Nothing if that recording is not under way, as in a forked child. If the process is being
// ended from another thread, one that stays inside a hook is left out: a signal may have stopped
// it.
enum class ending : bool { orderly, abrupt };
[[nodiscard]] std::optional<logs> stop_session(session_number number, ending how = ending::orderly);

struct slot;

// This thread's recorder, locked. Empty if there is no recording, or if the thread is inside a hook
// already: that may allocate, and a program's own allocator may use a zone or a mutex.
class access {
 public:
  // Enrolling allocates, and takes the registry's mutex.
  enum policy : bool { if_enrolled, enrolling };

  explicit access(policy how = enrolling) noexcept;
  ~access();
  access(const access&) = delete;
  access& operator=(const access&) = delete;

  [[nodiscard]] recorder* get() const noexcept { return recorder_; }

 private:
  slot* slot_ = nullptr;
  recorder* recorder_ = nullptr;
};

// Calls `use` with this thread's recorder, if it has one. Running out of memory counts as a drop.
template <class Use>
void with_recorder(const Use& use) noexcept {
  const access locked;
  if (locked.get() == nullptr) return;
  FILCH_TRY { use(*locked.get()); }
  FILCH_CATCH_ALL { locked.get()->note_loss(); }
}

}  // namespace filch::detail::trace
