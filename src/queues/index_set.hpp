// A set of small integers that any thread may read or change: a bitmap, with a summary word that
// tells which of its words to read.
//
// Every access is seq_cst, so all threads agree on the order of changes to all sets. The proofs in
// docs/internals/scheduler.md rely on that.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "filch/detail/seam.hpp"

namespace filch::detail {

class alignas(line_pair) index_set {
 public:
  static constexpr std::size_t none = SIZE_MAX;

  // Filters for `next`.
  enum filter : std::uint64_t { all = ~std::uint64_t{0}, even = all / 3, odd = even << 1 };

  index_set() = default;
  index_set(const index_set&) = delete;
  index_set& operator=(const index_set&) = delete;
  ~index_set() { delete rest_.load(relaxed); }

  // Must come before any other use of `index`.
  void reserve(std::size_t index) {
    if (index < capacity) return;
    if (index_set* known = rest_.load(seq_cst); known == nullptr) {
      auto* const made = new index_set;
      if (!rest_.compare_exchange_strong(known, made, seq_cst)) delete made;
    }
    set(summary_, bit(words));
    rest().reserve(index - capacity);
  }

  void insert(std::size_t index) noexcept {
    if (index >= capacity) return rest().insert(index - capacity);
    set(words_[index / 64], bit(index));
    set(summary_, bit(index / 64));
  }

  // True if it was there. Of several threads that erase one index, only one is told so.
  bool erase(std::size_t index) noexcept {
    if (index >= capacity) return rest().erase(index - capacity);
    return contains(index) &&
           (words_[index / 64].fetch_and(~bit(index), seq_cst) & bit(index)) != 0;
  }

  [[nodiscard]] bool contains(std::size_t index) const noexcept {
    if (index >= capacity) return rest().contains(index - capacity);
    return (words_[index / 64].load(seq_cst) & bit(index)) != 0;
  }

  // One load, for hot paths that can afford a stale answer. False does not prove a member.
  [[nodiscard]] bool is_surely_empty() const noexcept { return summary_.load(relaxed) == 0; }
  [[nodiscard]] FILCH_INLINE bool any() const noexcept {
    return summary_.load(seq_cst) != 0 && has_member();
  }

  // The least member that is `from` or more, or `none`.
  [[nodiscard]] std::size_t next(std::size_t from, filter wanted = all) const noexcept {
    const std::size_t first = from < capacity ? from / 64 : words;
    for (auto used = summary_.load(seq_cst) >> first << first; used != 0; used &= used - 1) {
      const auto word = static_cast<std::size_t>(std::countr_zero(used));
      if (word == words) {
        const std::size_t found = rest().next(from < capacity ? 0 : from - capacity, wanted);
        return found == none ? none : found + capacity;
      }
      std::uint64_t members = words_[word].load(seq_cst) & wanted;
      if (word == first) members &= ~(bit(from) - 1);
      if (members != 0) return 64 * word + static_cast<std::size_t>(std::countr_zero(members));
    }
    return none;
  }

  // Erases and returns the least member that no other thread erases first, or `none`.
  [[nodiscard]] std::size_t take_least() noexcept {
    std::size_t index = next(0);
    while (index != none && !erase(index)) index = next(0);
    return index;
  }

  // Shows `accepts` each member once, from `start` upwards and then from 0, until it returns true.
  template <class Accepts>
  bool any_of(std::size_t start, const Accepts& accepts, filter wanted = all) const {
    for (std::size_t at = next(start, wanted); at != none; at = next(at + 1, wanted)) {
      if (accepts(at)) return true;
    }
    for (std::size_t at = next(0, wanted); at < start; at = next(at + 1, wanted)) {
      if (accepts(at)) return true;
    }
    return false;
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (std::size_t at = next(0); at != none; at = next(at + 1)) visit(at);
  }

  // Takes empty words out of the summary. While it runs, `next` may miss a member.
  void compact() noexcept {
    for (auto used = summary_.load(seq_cst); used != 0; used &= used - 1) {
      const auto word = static_cast<std::size_t>(std::countr_zero(used));
      if (word == words) return rest().compact();
      if (words_[word].load(seq_cst) != 0) continue;
      summary_.fetch_and(~bit(word), seq_cst);
      if (words_[word].load(seq_cst) != 0) set(summary_, bit(word));
    }
  }

 private:
  // The last bit of the summary stands for `rest_`, which holds the indices from `capacity` up.
  static constexpr std::size_t words = 63;
  static constexpr std::size_t capacity = 64 * words;

  static constexpr std::uint64_t bit(std::size_t index) noexcept {
    return std::uint64_t{1} << index % 64;
  }
  // Reads first, so that a member which is inserted again and again costs other threads nothing.
  static void set(atomic<std::uint64_t>& word, std::uint64_t mask) noexcept {
    if ((word.load(seq_cst) & mask) == 0) word.fetch_or(mask, seq_cst);
  }
  [[nodiscard]] FILCH_NOINLINE bool has_member() const noexcept { return next(0) != none; }
  [[nodiscard]] index_set& rest() const noexcept { return *rest_.load(seq_cst); }

  atomic<std::uint64_t> summary_{0};
  std::array<atomic<std::uint64_t>, words> words_{};
  atomic<index_set*> rest_{nullptr};
};

}  // namespace filch::detail
