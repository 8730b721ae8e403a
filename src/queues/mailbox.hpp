// One word that says what a worker is doing, and through which an idle one is handed a job.
//
//     closed <--> open <--> between <--> busy
//        |          ^                      ^
//        +------> (offer) -----------------+
//
// An offer leaves the word by one CAS: the worker's claim or the offerer's take-back. So exactly
// one of them runs it, and a worker that comes late touches nothing but this word.
#pragma once

#include <array>
#include <cstdint>

#include "filch/detail/fork_stack.hpp"
#include "filch/detail/task.hpp"
#include "platform/platform.hpp"

namespace filch::detail {

// A job that can travel without a fork stack.
struct offer : job {
  using job::job;

  const scope* origin = nullptr;
  work_mode mode;
};

// `get` and `change` are seq_cst, against the raising of an alarm: see `member::take_mailbox`.
class mailbox {
 public:
  enum class state : std::uintptr_t {
    closed,   // it has no thread, or its thread is parked with nothing to do
    open,     // awake and idle
    between,  // in the scheduler, and about to be open or busy
    busy,     // in user code, or in a wait inside it
    offered   // this value or more: the address of an offer
  };

  [[nodiscard]] state get() const noexcept {
    const std::uintptr_t word = word_.load(seq_cst);
    return word < bits(state::offered) ? static_cast<state>(word) : state::offered;
  }

  // Only for whoever holds the word: its thread while `between` or `busy`, or the one who has
  // claimed a `closed` worker. Releases the worker's state to whoever reads the word next.
  void set(state next) noexcept { word_.store(bits(next), release); }

  [[nodiscard]] bool change(state from, state to) noexcept { return swap(bits(from), bits(to)); }
  [[nodiscard]] bool post(state from, offer& work) noexcept { return swap(bits(from), bits(work)); }
  [[nodiscard]] bool take_back(offer& work) noexcept {
    return word_.load(relaxed) == bits(work) && swap(bits(work), bits(state::open));
  }

  // What the next offer leads to. The worker fetches it all at once, not one pointer after another.
  // It is never dereferenced, so a stale or mixed hint is harmless.
  using hints = std::array<const void*, 4>;
  void hint(const hints& addresses) noexcept {
    for (std::size_t i = 0; i < addresses.size(); ++i) hints_[i].store(addresses[i], relaxed);
  }
  void prefetch_hints() const noexcept {
    for (const auto& address : hints_) platform::prefetch(address.load(relaxed));
  }

  // The offer, if any. It may be taken back and gone until `claim` succeeds.
  [[nodiscard]] offer* peek() const noexcept {
    const std::uintptr_t word = word_.load(relaxed);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the word was made from this pointer
    return word < bits(state::offered) ? nullptr : reinterpret_cast<offer*>(word);
  }
  [[nodiscard]] bool claim(offer* work) noexcept {
    return swap(reinterpret_cast<std::uintptr_t>(work), bits(state::busy));
  }

 private:
  static constexpr std::uintptr_t bits(state value) noexcept {
    return static_cast<std::uintptr_t>(value);
  }
  static std::uintptr_t bits(offer& work) noexcept {
    return reinterpret_cast<std::uintptr_t>(&work);
  }
  bool swap(std::uintptr_t from, std::uintptr_t to) noexcept {
    return word_.compare_exchange_strong(from, to, seq_cst);
  }

  atomic<std::uintptr_t> word_{bits(state::closed)};
  std::array<atomic<const void*>, hints{}.size()> hints_{};
};

}  // namespace filch::detail
