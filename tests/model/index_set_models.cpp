// index_set: no member is lost, one eraser wins, and all threads agree on the order of changes.
#include <array>
#include <cstddef>

#include "queues/index_set.hpp"
#include "support.hpp"

namespace model {
namespace {

using filch::detail::index_set;

// Some share a word. The last two lie past the capacity of one bitmap.
constexpr std::array<std::size_t, 5> indices{0, 1, 64, 4032, 4033};

std::size_t any_index(index_set& set) {
  const std::size_t index = indices.at(static_cast<std::size_t>(choose(indices.size())));
  set.reserve(index);
  return index;
}

// Asks in any of the ways to ask a set that can have no other member.
bool has(const index_set& set, std::size_t index) {
  if (maybe()) return set.contains(index);
  return maybe() ? set.any() : set.next(index) == index;
}

MODEL(index_set, one_eraser_wins, brief) {
  index_set set;
  const std::size_t index = any_index(set);
  work prize;
  bool is_ready = false;
  const auto erase = [&] {
    if (!set.erase(index)) return;
    require(is_ready, "an index was erased before it was inserted");
    prize.run();
  };
  concurrently([&] { is_ready = true, set.insert(index), erase(); }, erase, erase);
  prize.check();
}

// Each of two threads changes one set and then reads the other.
MODEL(index_set, changes_have_one_order, brief) {
  struct side {
    side() {
      if (was_member || maybe()) set.insert(index);
      if (!was_member) set.erase(index);
    }
    void change() { was_member ? static_cast<void>(set.erase(index)) : set.insert(index); }
    [[nodiscard]] bool has_changed() const { return has(set, index) != was_member; }

    index_set set;
    std::size_t index = any_index(set);
    bool was_member = choose(3) == 0;
  } left, right;
  std::array<bool, 2> saw{};
  concurrently([&] { left.change(), saw[0] = right.has_changed(); },
               [&] { right.change(), saw[1] = left.has_changed(); });
  require(saw[0] || saw[1], "each thread missed the other's change");
}

// A member that is there already may be on its way out.
MODEL(index_set, insert_against_erase, brief) {
  std::array<index_set, 2> sets;
  index_set& listed = sets[0];
  index_set& has_work = sets[1];
  listed.insert(0);
  concurrently([&] { has_work.insert(0), listed.insert(0); },
               [&] {
                 listed.erase(0);
                 if (has_work.any()) listed.insert(0);
               });
  require(listed.any(), "a member was lost");
}

MODEL(index_set, compact_loses_no_member, brief) {
  index_set set;
  const std::array added{any_index(set), any_index(set)};
  for (const std::size_t index : added) set.insert(index), set.erase(index);
  concurrently([&] { set.compact(), set.compact(); }, [&] { set.insert(added[0]); },
               [&] { set.insert(added[1]); });
  for (const std::size_t index : added) require(set.next(index) == index, "a member was lost");
}

MODEL(index_set, grows_while_it_is_read, brief) {
  index_set set;
  set.insert(1);
  const auto add = [&](std::size_t index) { set.reserve(index), set.insert(index); };
  const auto count = [&] {
    int members = 0;
    set.any_of(maybe() ? 0 : 4033, [&](std::size_t) { return ++members, false; });
    return members;
  };
  concurrently([&] { add(4032); }, [&] { add(maybe() ? 4033 : 9000); },
               [&] {
                 if (maybe()) set.compact();
                 require(count() >= 1, "an old member was missed");
               });
  require(count() == 3, "a member was lost or shown twice");
}

}  // namespace
}  // namespace model
