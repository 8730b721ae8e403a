// Several copies of filch in one process.
//
// A program and its plug-ins may each link the static library, and pass pools and futures between
// them. The code of one copy then parks a thread that the code of another must wake, and frees a
// task that another has allocated. So as a copy is loaded it looks for the first one in the process
// that was built from the same sources. It uses that copy's variables in place of its own, and
// keeps that copy loaded. Recordings are not shared: each copy records the calls that were made to
// it.
#include "scheduler/hosted.hpp"
#include "scheduler/process.hpp"
#include "scheduler/thread_state.hpp"

#if defined(FILCH_SHARES_STATE)
#include <filch_sources_digest.h>

#include <string_view>

#include "memory/depot.hpp"
#include "memory/storage.hpp"
#include "platform/modules.hpp"
#endif

namespace filch::detail {

constinit thread_local thread_state own_thread_state;
constinit thread_state_source thread_state_of_first_copy = nullptr;

#if defined(FILCH_SHARES_STATE)

// A module that defines this keeps its copy apart.
[[gnu::weak, gnu::visibility("hidden")]] extern const bool keeps_its_copy_apart;

// What a copy shows to the others. It is constant, and so can be read before its constructors run.
struct platform::copy {
  const char* sources;  // a digest; the other members can be read only if it is the same
  std::size_t layout;   // differs with the standard library and its debug mode
  const bool* is_apart;

  const decltype(memory::shared_depot)& depot;
  const decltype(detail::event_counts)& event_counts;
  const decltype(detail::interruptions)& interruptions;
  const decltype(detail::process)& process;
  thread_state_source thread;
  pool_source default_pool;
  std::uint64_t (*clock_rate)() noexcept;
};

[[gnu::used]] constinit const platform::copy platform::this_copy{
    .sources = FILCH_SOURCES_DIGEST,
    .layout = sizeof(scheduler) << 16 | sizeof(pool_options) << 2 | FILCH_THREAD_SANITIZER << 1 |
              FILCH_ADDRESS_SANITIZER,
    .is_apart = &keeps_its_copy_apart,
    .depot = memory::shared_depot,
    .event_counts = event_counts,
    .interruptions = interruptions,
    .process = process,
    .thread = &this_thread_state,
    .default_pool = &own_default_pool,
    .clock_rate = &platform::clock_rate};

namespace {

bool can_be_followed(const platform::copy& other) noexcept {
  const platform::copy& own = platform::this_copy;
  return std::string_view(other.sources) == own.sources && other.layout == own.layout &&
         other.is_apart == nullptr;
}

constinit void* first_module = nullptr;

// It runs before the module's own static constructors. Another module's may have made a pool here
// already, through exported names, and then it is too late.
[[gnu::constructor(101)]] void follow_first_copy() noexcept {
  if (!can_be_followed(platform::this_copy) || process->pools_so_far != 0) return;
  const platform::copy* const first = platform::find_copy(&can_be_followed);
  if (first == nullptr || first == &platform::this_copy) return;
  first_module = platform::hold_module(first);
  memory::shared_depot.follow(first->depot);
  event_counts.follow(first->event_counts);
  interruptions.follow(first->interruptions);
  process.follow(first->process);
  thread_state_of_first_copy = first->thread;
  default_pool_of_host = first->default_pool;
  platform::set_clock_rate(first->clock_rate());
}

// It runs after the module's static destructors.
[[gnu::destructor(101)]] void release_first_copy() noexcept {
  platform::release_module(first_module);
}

}  // namespace

#endif

}  // namespace filch::detail
