// Takes the place of src/platform, and of the cache of task memory, which would hide each free.
#include "checker/system.hpp"

#include <array>
#include <new>

#include "checker/chance.hpp"
#include "checker/memory.hpp"
#include "checker/trace.hpp"
#include "common/tuning.hpp"
#include "memory/storage.hpp"
#include "platform/platform.hpp"
#include "platform/thread_traits.hpp"
#include "platform/topology.hpp"
#include "scheduler/process.hpp"

namespace {

namespace chance = model::chance;
namespace threads = model::threads;
using filch::detail::nanoseconds;

struct thread_state {
  nanoseconds time = 1;
  filch::detail::platform::thread_entry entry{};
};

struct system_state {
  model::system::behaviour settings;
  std::array<thread_state, model::max_threads> threads{};
} state;

void (*in_forked_child)() = nullptr;

thread_state& state_of(model::thread_id id) noexcept {
  return state.threads[static_cast<std::size_t>(id)];
}

bool use_one(int& allowance) noexcept {
  if (allowance == 0) return false;
  --allowance;
  return true;
}

}  // namespace

namespace model::system {

behaviour& settings() noexcept { return state.settings; }
void enter_forked_child() { in_forked_child(); }
void reset() noexcept {
  state = {};
  filch::detail::listed_pool::forget_all();  // an execution may leave its pools behind
}

}  // namespace model::system

// The linker sends the standard library's futex calls here. A wait returns as if for no reason.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" long __wrap_syscall(long, ...) { return model::yield(), 0; }

namespace filch::detail {

void full_fence() noexcept { model::memory::fence(seq_cst, __builtin_return_address(0)); }

bool heavy_fence() noexcept {
  if (!state.settings.has_heavy_fence || !use_one(state.settings.heavy_fences)) return false;
  model::memory::heavy_fence(__builtin_return_address(0));
  return true;
}

// Neither a wait nor a wake orders any memory.
void futex_wait(atomic<std::uint32_t>& word, std::uint32_t expected, nanoseconds timeout) noexcept {
  const model::code_address here = __builtin_return_address(0);
  if (model::memory::load_newest({&word, sizeof(word), here}) != expected) return;
  if (timeout != no_limit && chance::one_in(2) && use_one(state.settings.timeouts)) {
    model::trace::record({.what = "times out", .here = here});
    state_of(threads::running).time += timeout;
  } else if (!chance::one_in(32)) {
    threads::block_on(&word, here);
  }
}

void futex_wake_all(atomic<std::uint32_t>& word) noexcept {
  threads::step(__builtin_return_address(0));
  model::trace::record({.what = "wakes", .here = __builtin_return_address(0), .address = &word});
  threads::wake_all(&word);
}

void* allocate(std::size_t size, std::size_t alignment) {
  return ::operator new(size, std::align_val_t{alignment});
}
void deallocate(void* memory, std::size_t, std::size_t alignment) noexcept {
  ::operator delete(memory, std::align_val_t{alignment});
}
storage_keeper::storage_keeper() noexcept = default;
storage_keeper::~storage_keeper() {}  // NOLINT(modernize-use-equals-default): the real one is not
constexpr bool has_cache_to_lend() { return false; }
storage_loan::storage_loan() noexcept : is_granted_(has_cache_to_lend()) {}
storage_loan::~storage_loan() { static_cast<void>(is_granted_); }
void lock_storage() {}
void unlock_storage() {}

namespace platform {

// Each thread has a clock of its own, so fast that a spin ends after a look or a few.
nanoseconds now() noexcept {
  return state_of(threads::running).time += tuning::longest_spin >> chance::below(6);
}
void calibrate_clock() noexcept {}

void relax() noexcept { threads::step(__builtin_return_address(0)); }
void prefetch(const void*) noexcept {}
void prefetch_to_write(const void*) noexcept {}

float_mode get_float_mode() noexcept { return {}; }
void set_float_mode(float_mode) noexcept {}

std::optional<thread_handle> start_thread(thread_entry entry, std::size_t) noexcept {
  threads::step(__builtin_return_address(0));
  if (!use_one(state.settings.thread_starts)) return std::nullopt;
  const auto run = [](void*) {
    const thread_entry own = state_of(threads::running).entry;
    own.run(own.argument);
  };
  const model::thread_id id = model::start_thread(run, nullptr);
  state_of(id).entry = entry;
  return static_cast<thread_handle>(id);
}

void join_thread(thread_handle thread) noexcept {
  model::join_thread(static_cast<model::thread_id>(thread));
}
void detach_thread(thread_handle) noexcept {}
void name_this_thread(const std::string&, std::size_t) noexcept {}
void yield() noexcept { model::yield(); }

thread_traits thread_traits::of_process() noexcept { return {}; }
bool thread_traits::adopt() const noexcept { return true; }

int current_cpu() noexcept { return -1; }
void leave_cpu(int) noexcept {}
bool confine_thread(thread_handle, std::span<const std::size_t>) noexcept { return true; }
bool can_confine_threads() noexcept { return true; }
std::vector<std::size_t> allowed_cpus() { return {0, 1}; }
bool has_stack_to_spare() noexcept { return state.settings.has_stack_to_spare; }

bool enable_heavy_fence() noexcept { return state.settings.has_heavy_fence; }
std::optional<std::size_t> read_cpu_quota() { return std::nullopt; }
std::size_t count_cpus() { return 2; }
machine read_machine() { return {.unknown_why = "a model has no machine"}; }
void on_fork(void (*)(), void (*)(), void (*in_child)()) noexcept { in_forked_child = in_child; }
void pin_module() noexcept {}

}  // namespace platform
}  // namespace filch::detail
