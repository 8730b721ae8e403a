#include "checker/shadow.hpp"

#include <array>
#include <cstdint>
#include <utility>

#include "checker/arena.hpp"
#include "checker/memory.hpp"
#include "checker/records.hpp"

namespace model::shadow {
namespace {

constexpr std::size_t word_size = 8;
constexpr std::size_t line_words = 8;
constexpr std::size_t line_size = line_words * word_size;
constexpr unsigned every_byte = (1U << word_size) - 1;

struct past_access {
  past_access* next;
  code_address here;
  int time;
  thread_id thread;
  unsigned bytes;  // a bit for each byte of the word
  access kind;
};

struct word {
  past_access* accesses;
  std::array<location*, word_size>* atomics;
};

// Most of a pool's memory is only allocated and freed. So the words of a line share one history
// until they are accessed singly.
struct line {
  std::uint32_t execution;
  unsigned singled_out;  // a bit for each word that has its own
  word rest;
};

std::array<line, sizeof(arena) / line_size> lines;
std::array<word, sizeof(arena) / word_size> words;
std::uint32_t execution = 0;
records<past_access, std::size_t{1} << 20> past_accesses;
records<std::array<location*, word_size>, std::size_t{1} << 16> atomic_sets;

// The atomics outside the arena, by a hash of their word's number.
struct global_word {
  std::uintptr_t number;
  std::uint32_t execution;
  word history;
};
std::array<global_word, std::size_t{1} << 14> globals;

std::size_t offset_of(const void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(&the_arena);
}

line& line_at(std::size_t offset) noexcept {
  line& entry = lines[offset / line_size];
  if (entry.execution != execution) entry = {execution, 0, {}};
  return entry;
}

word& word_at(std::size_t offset) noexcept {
  line& whole = line_at(offset);
  word& entry = words[offset / word_size];
  const unsigned bit = 1U << offset / word_size % line_words;
  if ((whole.singled_out & bit) != 0) return entry;
  whole.singled_out |= bit;
  entry = {};
  for (const past_access* old = whole.rest.accesses; old != nullptr; old = old->next) {
    past_access& copy = past_accesses.add(*old);
    copy.next = std::exchange(entry.accesses, &copy);
  }
  return entry;
}

word& global_word_at(std::uintptr_t address) noexcept {
  const std::uintptr_t number = address / word_size;
  for (std::size_t tries = 0; tries < globals.size(); ++tries) {
    global_word& entry = globals[(number + tries) % globals.size()];
    if (entry.execution != execution) entry = {number, execution, {}};
    if (entry.number == number) return entry.history;
  }
  threads::fail(verdict::livelock, "the execution outgrew the checker");
}

bool is_atomic(access kind) noexcept {
  return kind == access::atomic_read || kind == access::atomic_write;
}
bool is_read(access kind) noexcept { return kind == access::read || kind == access::atomic_read; }

bool conflict(access first, access second) noexcept {
  return !(is_read(first) && is_read(second)) && !(is_atomic(first) && is_atomic(second));
}

// Whether all that conflicts with `older` conflicts with `newer` too.
bool subsumes(access newer, access older) noexcept {
  return newer == older || newer == access::write || newer == access::free ||
         older == access::atomic_read;
}

void check_word(word& entry, unsigned bytes, access kind, code_address here) noexcept {
  const vector_clock& past = memory::happened_before();
  past_access* spare = nullptr;
  for (past_access** link = &entry.accesses; *link != nullptr;) {
    past_access& old = **link;
    if ((old.bytes & bytes) != 0) {
      if (old.kind == access::free) {
        threads::fail(verdict::use_after_free, "this memory was freed", here, old.here);
      }
      if (old.time > past[old.thread]) {
        if (conflict(old.kind, kind)) {
          threads::fail(verdict::race, "nothing orders these two accesses", here, old.here);
        }
      } else if (subsumes(kind, old.kind)) {
        old.bytes &= ~bytes;
      }
    }
    if (old.bytes == 0) {
      *link = old.next;
      spare = &old;
    } else {
      link = &old.next;
    }
  }
  const past_access now{entry.accesses,   here,  past[threads::running],
                        threads::running, bytes, kind};
  entry.accesses = spare != nullptr ? &(*spare = now) : &past_accesses.add(now);

  if (kind != access::write || entry.atomics == nullptr) return;
  for (std::size_t byte = 0; byte < word_size; ++byte) {
    if ((bytes >> byte & 1) != 0) (*entry.atomics)[byte] = nullptr;
  }
}

void check_line(std::size_t offset, access kind, code_address here) noexcept {
  line& whole = line_at(offset);
  check_word(whole.rest, every_byte, kind, here);
  for (std::size_t at = 0; whole.singled_out >> at != 0; ++at) {
    if ((whole.singled_out >> at & 1) == 0) continue;
    check_word(words[offset / word_size + at], every_byte, kind, here);
  }
}

}  // namespace

void reset() noexcept {
  ++execution;
  past_accesses.clear();
  atomic_sets.clear();
}

void check(const void* address, std::size_t size, access kind, code_address here) noexcept {
  if (!the_arena.holds(address)) return;
  for (std::size_t at = offset_of(address); size != 0;) {
    const std::size_t skipped = at % word_size;
    std::size_t length = size < word_size - skipped ? size : word_size - skipped;
    if (size >= line_size && at % line_size == 0) {
      length = line_size;
      check_line(at, kind, here);
    } else {
      check_word(word_at(at), ((1U << length) - 1) << skipped, kind, here);
    }
    at += length;
    size -= length;
  }
}

location*& location_at(const void* address) noexcept {
  const auto at = reinterpret_cast<std::uintptr_t>(address);
  word& entry = the_arena.holds(address) ? word_at(offset_of(address)) : global_word_at(at);
  if (entry.atomics == nullptr) entry.atomics = &atomic_sets.add({});
  return (*entry.atomics)[at % word_size];
}

}  // namespace model::shadow
