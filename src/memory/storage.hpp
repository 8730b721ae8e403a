// The part of task storage that is not declared in filch/detail/task.hpp.
#pragma once

#include "common/process_wide.hpp"

namespace filch::detail {

namespace memory {
class depot;
extern constinit process_wide<depot> shared_depot;
}  // namespace memory

// Gives one of the pool's threads a cache of its own while it lives.
class storage_keeper {
 public:
  storage_keeper() noexcept;
  ~storage_keeper();
  storage_keeper(const storage_keeper&) = delete;
  storage_keeper& operator=(const storage_keeper&) = delete;
};

// The same for a thread from outside, if a cache is free. It otherwise borrows one for each block.
class storage_loan {
 public:
  storage_loan() noexcept;
  ~storage_loan();
  storage_loan(const storage_loan&) = delete;
  storage_loan& operator=(const storage_loan&) = delete;

 private:
  const bool is_granted_;
};

// Held across `fork`, so that the child inherits the shared lists whole.
void lock_storage();
void unlock_storage();

}  // namespace filch::detail
