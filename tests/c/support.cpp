#include "support.h"

#include <filch/filch.h>  // which must be valid C++ too

#include <array>
#include <atomic>
#include <cstdlib>
#include <filch/priority.hpp>
#include <stdexcept>
#include <thread>

#if defined(FILCH_TEST_FAULTS)
#include "support/faults.hpp"
#endif

namespace {

std::array<std::atomic<long>, COUNTERS> counters;

std::atomic<long>& at(int counter) { return counters.at(static_cast<std::size_t>(counter)); }

}  // namespace

long count_add(int counter, long amount) { return at(counter) += amount; }
long count_of(int counter) { return at(counter); }

void count_await(int counter, long at_least) {
  while (at(counter) < at_least) std::this_thread::yield();
}

int throw_exception(void* /*context*/) { throw std::invalid_argument("from a callback"); }

int priority_now() {
  return static_cast<int>(filch::current_priority()) - static_cast<int>(filch::priority::normal);
}

#if defined(FILCH_TEST_FAULTS)
void refuse_threads() { filch::test::thread_starts.refuse_after(0); }
void refuse_allocations_after(unsigned granted) { filch::test::allocations.refuse_after(granted); }
void grant_allocations() { filch::test::allocations.grant_all(); }
#else
constexpr int skipped = 77;
void refuse_threads() { std::_Exit(skipped); }
void refuse_allocations_after(unsigned /*granted*/) { std::_Exit(skipped); }
void grant_allocations() {}
#endif
