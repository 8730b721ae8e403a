// The part of task storage that is not declared in filch/detail/task.hpp.
#pragma once

namespace filch::detail {

// Gives one of the pool's threads a cache of its own while it lives.
class storage_keeper {
 public:
  storage_keeper() noexcept;
  ~storage_keeper();
  storage_keeper(const storage_keeper&) = delete;
  storage_keeper& operator=(const storage_keeper&) = delete;
};

// Held across `fork`, so that the child inherits the shared lists whole.
void lock_storage();
void unlock_storage();

}  // namespace filch::detail
