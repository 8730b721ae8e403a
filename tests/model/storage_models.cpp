// The cache of task memory. The other suites replace it, so here it goes by other names.
#include <memory>

#include "filch/detail/task.hpp"
#include "support.hpp"

#define allocate cached_allocate
#define deallocate cached_deallocate
#define storage_keeper cached_storage_keeper
#define lock_storage lock_cached_storage
#define unlock_storage unlock_cached_storage
#include "memory/storage.cpp"  // NOLINT(bugprone-suspicious-include)

namespace model {
namespace {

namespace detail = filch::detail;

void use_a_block() {
  work* const held = ::new (detail::allocate(sizeof(work), alignof(work))) work;
  yield();
  held->run();
  detail::deallocate(held, sizeof(work), alignof(work));
}

// Two callers share a cache beside a worker with its own. Unloading must then free every slab.
MODEL(storage, shared_and_own_caches, few) {
  std::construct_at(&detail::shared);  // the checker resets only the atomic globals
  std::construct_at(&detail::common_caches);
  const detail::unloader at_end{};
  const auto caller = [] { use_a_block(), use_a_block(); };
  concurrently(caller, caller, [] {
    const detail::storage_keeper own;
    use_a_block();
  });
}

}  // namespace
}  // namespace model
