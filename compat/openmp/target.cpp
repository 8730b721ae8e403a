// `target` and `teams`, on the host. Its memory is the program's, so nothing is mapped or moved.
#include <cstring>

#include "fortran.hpp"
#include "region.hpp"
#include "tasks.hpp"

namespace filch::openmp {
namespace {

constexpr unsigned nowait = 1;

void check_may_use_host(int device) noexcept {
  constexpr int by_default = -1, if_clause_is_false = -2;
  if (device == by_default) device = self().current->icv.device;
  if (environment().must_offload() && device != if_clause_is_false && !is_host(device)) {
    stop("OMP_TARGET_OFFLOAD is MANDATORY, but filch runs target regions only on the host");
  }
}

int thread_limit_of(std::intptr_t given, int otherwise) noexcept {
  return given > 0 ? narrow(given) : otherwise;
}

// Each argument is a word with a device, an id and a value, or with its value in the next word.
int thread_limit_in(void** arguments) noexcept {
  constexpr std::intptr_t device_and_id = 0xff7f, limit_for_all = 0x200, value_follows = 0x80;
  while (arguments != nullptr && *arguments != nullptr) {
    const auto word = reinterpret_cast<std::intptr_t>(*arguments++);
    const auto value =
        (word & value_follows) != 0 ? reinterpret_cast<std::intptr_t>(*arguments++) : word >> 16;
    if ((word & device_and_id) == limit_for_all) return thread_limit_of(value, 0);
  }
  return 0;
}

// A target region is a task. Its data is this, then the addresses of its variables, and then the
// copies of those that are `firstprivate`.
struct target_task {
  outlined code;
  int thread_limit;
  std::size_t count;
  void** addresses;
  const std::size_t* sizes;
  const unsigned short* kinds;  // each with the logarithm of its alignment in the upper byte

  struct extent {
    std::size_t bytes, alignment;
  };

  // Calls `place(i, offset)` for each copy.
  template <class Place>
  extent lay_out(const Place& place) const noexcept {
    constexpr unsigned firstprivate = 0x0c;
    extent all{sizeof(target_task) + count * sizeof(void*), alignof(target_task)};
    for (std::size_t i = 0; i < count; ++i) {
      if ((kinds[i] & 0xffU) != firstprivate || addresses[i] == nullptr) continue;
      const std::size_t alignment = std::size_t{1} << (kinds[i] >> 8);
      const std::size_t offset = round_up(all.bytes, alignment);
      place(i, offset);
      all = {offset + sizes[i], std::max(all.alignment, alignment)};
    }
    return all;
  }

  static void copy(void* to, void* from) noexcept {
    const auto& given = *static_cast<const target_task*>(from);
    auto* const own = ::new (to) target_task(given);
    own->addresses = reinterpret_cast<void**>(own + 1);
    std::copy_n(given.addresses, given.count, own->addresses);
    given.lay_out([&](std::size_t i, std::size_t offset) {
      own->addresses[i] =
          std::memcpy(static_cast<char*>(to) + offset, given.addresses[i], given.sizes[i]);
    });
  }

  static void run(void* data) noexcept {
    const auto& own = *static_cast<const target_task*>(data);
    controls icv = environment().initial;
    icv.thread_limit = thread_limit_of(own.thread_limit, icv.thread_limit);
    begin_initial_region(icv);
    own.code(static_cast<void*>(own.addresses));
    end_region();
  }
};

// All that is left of a construct that only moves data is its place among the tasks.
void move_nothing(unsigned flags, void** clauses) noexcept {
  if (clauses == nullptr) return;
  spawn(self(), {.code = [](void*) {},
                 .data = nullptr,
                 .may_defer = (flags & nowait) != 0,
                 .clauses = clauses});
}

}  // namespace

FILCH_ENTRY void GOMP_target_ext(int device, outlined code, std::size_t count, void** addresses,
                                 const std::size_t* sizes, const unsigned short* kinds,
                                 unsigned flags, void** clauses, void** arguments) noexcept {
  check_may_use_host(device);
  target_task given{code, thread_limit_in(arguments), count, addresses, sizes, kinds};
  const auto [bytes, alignment] = given.lay_out([](std::size_t, std::size_t) {});
  spawn(self(), {.code = &target_task::run,
                 .data = &given,
                 .copy = &target_task::copy,
                 .bytes = bytes,
                 .alignment = alignment,
                 .may_defer = (flags & nowait) != 0,
                 .clauses = clauses});
}

FILCH_ENTRY void GOMP_target(int device, outlined code, const void*, std::size_t,
                             void** addresses) noexcept {
  check_may_use_host(device);
  target_task given{code, 0, 0, addresses, nullptr, nullptr};
  target_task::run(&given);
}

FILCH_ENTRY void GOMP_target_update_ext(int, std::size_t, void**, std::size_t*, unsigned short*,
                                        unsigned flags, void** clauses) noexcept {
  move_nothing(flags, clauses);
}
FILCH_ENTRY void GOMP_target_enter_exit_data(int, std::size_t, void**, std::size_t*,
                                             unsigned short*, unsigned flags,
                                             void** clauses) noexcept {
  move_nothing(flags, clauses);
}

// These ignore their arguments.
FILCH_ENTRY void GOMP_target_data() noexcept {}
FILCH_ENTRY void GOMP_target_data_ext() noexcept {}
FILCH_ENTRY void GOMP_target_end_data() noexcept {}
FILCH_ENTRY void GOMP_target_update() noexcept {}
FILCH_ENTRY void GOMP_offload_register() noexcept {}
FILCH_ENTRY void GOMP_offload_register_ver() noexcept {}
FILCH_ENTRY void GOMP_offload_unregister() noexcept {}
FILCH_ENTRY void GOMP_offload_unregister_ver() noexcept {}

FILCH_ENTRY void* GOMP_target_map_indirect_ptr(void* function) noexcept { return function; }

// ---- The teams of a league run one after another.

FILCH_ENTRY void GOMP_teams_reg(outlined code, void* data, unsigned teams, unsigned thread_limit,
                                unsigned) noexcept {
  const settings& process = environment();
  controls icv = self().current->icv;
  icv.thread_limit = thread_limit_of(
      thread_limit != 0 ? thread_limit : process.teams_thread_limit.load(), icv.thread_limit);
  const int count = teams != 0 ? narrow(teams) : std::max(process.teams.load(), 1);
  for (int number = 0; number < count; ++number) {
    begin_initial_region(icv, number, count);
    code(data);
    end_region();
  }
}

// Inside `target`, which has begun a region for it. The compiler loops while this returns true.
FILCH_ENTRY bool GOMP_teams4(unsigned least, unsigned, unsigned thread_limit,
                             bool is_first) noexcept {
  member& me = self();
  region_plan& plan = me.home.plan;
  if (!is_first) {
    if (plan.team_number + 1 >= plan.teams) return false;
    ++plan.team_number;
    return true;
  }
  me.current->icv.thread_limit = thread_limit_of(thread_limit, me.current->icv.thread_limit);
  plan.teams = std::max(narrow(least), 1);
  return true;
}

FILCH_ENTRY void GOMP_teams(unsigned, unsigned thread_limit) noexcept {
  GOMP_teams4(1, 1, thread_limit, true);
}

}  // namespace filch::openmp
