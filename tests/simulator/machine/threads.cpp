#include "machine/threads.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <queue>
#include <utility>
#include <vector>

#include "checker/chance.hpp"
#include "checker/threads.hpp"
#include "machine/address_space.hpp"

namespace sim {
namespace {

constexpr duration time_limit = 60e9;

struct appointment {
  duration time;
  std::uint64_t ticket;
  thread* owner;

  // The earliest comes first, and of equals the oldest.
  bool operator<(const appointment& other) const noexcept {
    return time != other.time ? time > other.time : ticket > other.ticket;
  }
};

struct core_state {
  thread* occupant = nullptr;
  duration interrupted_until = 0;
};

// Never destroyed: parts of it lie in the simulated heap.
struct machine_state {
  std::priority_queue<appointment> agenda;  // when each thread next has something to do
  std::uint64_t tickets = 0;
  std::vector<core_state> cores;
  std::deque<thread*> waiting_for_core;
  std::deque<thread> threads;
  model::fiber outside;
  thread* unprepared = nullptr;
}* machine = nullptr;

core_state& core_at(int index) noexcept { return machine->cores[static_cast<std::size_t>(index)]; }

// Cancels any earlier appointment of the thread.
void book(thread& owner, duration time) {
  owner.ticket = ++machine->tickets;
  if (time != never) machine->agenda.push({time, owner.ticket, &owner});
}

void occupy(thread& newcomer, int core) noexcept {
  core_at(core).occupant = &newcomer;
  newcomer.core = newcomer.last_core = core;
  newcomer.slice_end = newcomer.clock + costs.time_slice;
}

// Prefers the core whose cache the thread has filled.
bool find_core(thread& newcomer) noexcept {
  for (int step = 0; step < core_count(); ++step) {
    const int core = (newcomer.last_core + step) % core_count();
    if (core_at(core).occupant != nullptr) continue;
    occupy(newcomer, core);
    return true;
  }
  return false;
}

void leave_core() {
  const int core = std::exchange(current->core, no_core);
  core_at(core).occupant = nullptr;
  if (machine->waiting_for_core.empty()) return;
  thread& next = *machine->waiting_for_core.front();
  machine->waiting_for_core.pop_front();
  next.clock = std::max(next.clock, current->clock) + costs.context_switch;
  occupy(next, core);
  book(next, next.clock);
}

thread& next_to_run() {
  while (!machine->agenda.empty()) {
    const appointment due = machine->agenda.top();
    machine->agenda.pop();
    thread& next = *due.owner;
    if (due.ticket != next.ticket) continue;
    if (due.time > time_limit) fail("a minute of virtual time has passed");
    next.clock = std::max(next.clock, due.time);
    next.asleep = false;
    if (next.core == no_core && !find_core(next)) {
      machine->waiting_for_core.push_back(&next);
    } else if (next.stolen > 0) {
      book(next, next.clock + std::exchange(next.stolen, 0));
    } else {
      return next;
    }
  }
  fail("deadlock: every thread is asleep");
}

void make_current(thread* next) noexcept {
  current = next;
  model::threads::running = next != nullptr ? next->id : model::threads::none;
}

// Returns when this thread's own appointment is the earliest.
void run_others() {
  thread& self = *current;
  make_current(&next_to_run());
  if (current != &self) self.context.switch_to(current->context);
}

void thread_main() {
  thread& self = *current;
  self.run(self.argument);
  catch_up();
  if (self.id == 0) self.context.switch_to(machine->outside);
  self.ended = true;
  if (self.joiner != nullptr) wake(*self.joiner, self.clock + costs.wake_latency);
  sleep(never);
}

thread& add_thread(void (*run)(void*), void* argument) {
  const std::size_t index = machine->threads.size();
  if (index == address_space::max_threads) fail("too many threads were started");
  thread& fresh = machine->threads.emplace_back();
  fresh.id = static_cast<int>(index);
  fresh.run = run;
  fresh.argument = argument;
  // Stacks of different lengths keep their tops from competing for one set of the host's cache.
  fresh.stack = {address_space::at(address_space::stacks + index * address_space::stack_size),
                 address_space::stack_size - index % 128 * 1088};
  machine->unprepared = &fresh;
  return fresh;
}

}  // namespace

void simulate(int cores, std::uint64_t seed, void (*body)(void*), void* argument) {
  address_space::reserve();
  model::chance::seed(seed);
  machine = new machine_state;
  machine->cores.resize(static_cast<std::size_t>(cores));
  make_current(&add_thread(body, argument));
  occupy(*current, 0);
  // A fiber starts with the thread-locals of whoever prepares it, so each is prepared out here.
  while (thread* const fresh = std::exchange(machine->unprepared, nullptr)) {
    fresh->context.prepare(fresh->stack, &thread_main);
    fresh->context.restart();
    machine->outside.switch_to(current->context);
  }
  make_current(nullptr);
}

int core_count() noexcept { return static_cast<int>(machine->cores.size()); }

void fail(const char* why) noexcept {
  std::fprintf(stderr, "the simulation failed: %s\n", why);
  std::_Exit(1);
}

void catch_up() noexcept { catch_up_if_ahead(0); }

void catch_up_if_ahead(duration lead) noexcept {
  if (!machine->agenda.empty() && current->clock > machine->agenda.top().time + lead) {
    book(*current, current->clock);
    run_others();
  }
  if (current->clock > current->slice_end) offer_core();
}

void compute(duration time) noexcept {
  constexpr duration longest_piece = 20e3;  // how late a preemption may come
  for (; time > 0; time -= longest_piece) {
    spend(std::min(time, longest_piece));
    catch_up();
  }
}

thread& start_thread(void (*run)(void*), void* argument, duration arrival) noexcept {
  thread& fresh = add_thread(run, argument);
  fresh.last_core = fresh.id % core_count();
  current->context.switch_to(machine->outside);
  book(fresh, arrival);
  return fresh;
}

void join_thread(thread& other) noexcept {
  other.joiner = current;
  if (!other.ended) sleep(never);
}

void sleep(duration timeout) noexcept {
  leave_core();
  current->asleep = true;
  book(*current, current->clock + timeout);
  run_others();
}

bool wake(thread& sleeper, duration arrival) noexcept {
  if (!std::exchange(sleeper.asleep, false)) return false;
  book(sleeper, arrival);
  return true;
}

void offer_core() noexcept {
  if (machine->waiting_for_core.empty()) return;
  leave_core();
  machine->waiting_for_core.push_back(current);
  run_others();
}

interruption interrupt_others(duration length) noexcept {
  interruption result;
  const duration end = current->clock + length;
  for (core_state& core : machine->cores) {
    if (core.occupant == nullptr || core.occupant == current) continue;
    const duration added = std::clamp(end - core.interrupted_until, 0.0, length);
    core.interrupted_until = end;
    core.occupant->stolen += added;
    result.time_stolen += added;
    ++result.cores;
  }
  return result;
}

}  // namespace sim
