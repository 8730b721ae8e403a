// The cache of task memory. The other suites replace it, so here it goes by other names.
#include <array>
#include <initializer_list>
#include <memory>

#include "filch/detail/task.hpp"
#include "support.hpp"

#define allocate cached_allocate
#define deallocate cached_deallocate
#define storage_keeper cached_storage_keeper
#define storage_loan cached_storage_loan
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

// Starts with no slabs, and unloads at the end, which must free every slab.
struct fresh_storage {
  fresh_storage() {
    std::construct_at(
        &*detail::memory::shared_depot);  // the checker resets only the atomic globals
    std::construct_at(&detail::memory::common_caches);
  }

  detail::memory::unloader at_end;
};

// Two callers share a cache beside a worker with its own.
MODEL(storage, shared_and_own_caches, few) {
  const fresh_storage storage;
  const auto caller = [] { use_a_block(), use_a_block(); };
  concurrently(caller, caller, [] {
    const detail::storage_keeper own;
    use_a_block();
  });
}

// The one that misses the long loan falls back on brief ones.
MODEL(storage, long_loans, few) {
  const fresh_storage storage;
  const auto caller = [] {
    const detail::storage_loan held;
    use_a_block();
  };
  concurrently(caller, caller);
}

// Three of the largest blocks fill a slab. Two workers free blocks of both of the maker's slabs,
// while a third takes whatever it finds: a partly lent slab, an emptied one or a new one.
MODEL(storage, slabs_change_hands, few) {
  constexpr std::size_t size = detail::memory::bytes_of(detail::memory::size_classes - 1);
  const fresh_storage storage;
  std::array<work*, 4> made{};
  for (work*& each : made) each = ::new (detail::allocate(size, alignof(work))) work;
  const auto finish = [](std::initializer_list<work*> tasks) {
    const detail::storage_keeper own;
    for (work* const each : tasks) {
      each->run();
      detail::deallocate(each, size, alignof(work));
    }
  };
  concurrently([&] { finish({made[0], made[3]}); }, [&] { finish({made[1], made[2]}); },
               [&] {
                 finish({::new (detail::allocate(size, alignof(work))) work});
                 use_a_block();
               });
}

}  // namespace
}  // namespace model
