// Nothing is recorded under the model checker.
#include "scheduler/hooks.hpp"

namespace filch::detail::trace {

constinit std::atomic<bool> enabled{false};

void note(step, key, const label*) noexcept {}
void note_pool() noexcept {}
void note_worker() noexcept {}
void note_forking(fork_stack&) noexcept {}
void note_fork(fork_stack&, const char*) noexcept {}
bool note_pop(fork_stack&, const job&, second_branch) noexcept { return false; }
void note_joined(const job&) noexcept {}
void note_site(const label&, std::uint64_t) noexcept {}
void plan_loop(loop_call&) noexcept {}
void note_loop(const loop_call&) noexcept {}
void note_chunk(const loop_call&, std::uint64_t, std::uint64_t) noexcept {}

}  // namespace filch::detail::trace
