// Replaces operator new and pthread_create in the program that links it, to count and refuse them.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace filch::test {

// Everything is relaxed, so that counting adds no ordering that would hide a race.
class resource {
 public:
  static constexpr std::uint64_t all = UINT64_MAX / 2;

  // Grants the next `granted` requests, then refuses `refused` of them.
  void refuse_after(std::uint64_t granted, std::uint64_t refused = all) noexcept;
  void refuse_one_in(std::uint32_t period) noexcept;
  void grant_all() noexcept { refuse_after(0, 0); }

  // Calls `action`, unless that is null, in each request but those that it makes itself.
  void on_request(void (*action)()) noexcept;

  [[nodiscard]] std::uint64_t requests() const noexcept;
  [[nodiscard]] std::uint64_t refusals() const noexcept;

  // Counts a request. False if it is to be refused.
  [[nodiscard]] bool request() noexcept;

 private:
  std::atomic<std::uint64_t> requests_{0};
  std::atomic<std::uint64_t> refusals_{0};
  std::atomic<std::uint64_t> refused_from_{0};
  std::atomic<std::uint64_t> refused_count_{0};
  std::atomic<std::uint32_t> period_{0};
  std::atomic<void (*)()> action_{nullptr};
};

extern resource allocations;
extern resource thread_starts;

// Calls `action`, unless that is null, in each operator new and delete of a slab.
void on_slab_call(void (*action)()) noexcept;

// Bytes that operator new has given out and not had back.
[[nodiscard]] std::size_t heap_bytes() noexcept;

// As `heap_bytes`, without page-aligned blocks: the slabs that filch keeps for small tasks.
[[nodiscard]] std::size_t heap_bytes_outside_slabs() noexcept;

}  // namespace filch::test
