#include "dependences.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace filch::openmp {

// The array is one of:
//   count, outs, addresses...
//   0, count, outs, mutexinoutsets, ins, addresses..., depend objects...
// To run `mutexinoutset` tasks in the order of their making is one way to keep them apart.
template <class Visit>
void dependent::for_each_clause(void** clauses, const Visit& visit) {
  const auto word = [&](std::size_t i) { return reinterpret_cast<std::uintptr_t>(clauses[i]); };
  const bool is_short = word(0) != 0;
  const std::size_t count = is_short ? word(0) : word(1);
  if (count == 0) return;
  const std::size_t writers = is_short ? word(1) : word(2) + word(3);
  const std::size_t plain = is_short ? count : writers + word(4);
  void** const entries = clauses + (is_short ? 2 : 5);
  for (std::size_t i = 0; i < plain; ++i) {
    visit(entries[i], i < writers ? access::exclusive : access::in);
  }
  for (std::size_t i = plain; i < count; ++i) {
    void** const object = static_cast<void**>(entries[i]);
    const auto type = reinterpret_cast<std::uintptr_t>(object[1]);
    if (type < 1 || type > 5) stop("an OpenMP depend object is not initialized");
    visit(object[0], type == 1 ? access::in : type == 5 ? access::inoutset : access::exclusive);
  }
}

dependent::dependent(void** clauses, task* owner) : owner_(owner) {
  for_each_clause(clauses,
                  [&](void* address, access kind) { claims_.push_back({address, kind, this}); });
  // A task that names an address twice would wait for itself.
  std::ranges::sort(claims_, {}, &claim::address);
  for (std::size_t i = claims_.size(); i-- > 1;) {
    claim& earlier = claims_[i - 1];
    if (earlier.address == claims_[i].address && earlier.kind != claims_[i].kind) {
      earlier.kind = access::exclusive;
    }
  }
  const auto same = [](const claim& a, const claim& b) { return a.address == b.address; };
  claims_.erase(std::unique(claims_.begin(), claims_.end(), same), claims_.end());
}

bool dependent::names_all_memory(void** clauses) noexcept {
  bool found = false;
  for_each_clause(clauses, [&](void* address, access kind) {
    found |= address == nullptr && kind == access::exclusive;
  });
  return found;
}

bool dependence_table::holders::admit(const dependent::claim& next) noexcept {
  if (count != 0 && (kind != next.kind || kind == dependent::access::exclusive)) return false;
  ++count;
  kind = next.kind;
  return true;
}

bool dependence_table::request(dependent& asking) {
  const std::lock_guard guard(lock_);
  std::size_t missing = 0;
  for (dependent::claim& each : asking.claims_) {
    holders& present = addresses_[each.address];
    if (present.first == nullptr && present.admit(each)) continue;
    (present.first == nullptr ? present.first : present.last->next) = &each;
    present.last = &each;
    ++missing;
  }
  asking.missing_.store(missing, relaxed);
  is_empty_.store(addresses_.empty(), relaxed);
  return missing == 0;
}

// A wait that becomes ready takes the lock before it ends, so its claims live until this returns.
dependence_table::released dependence_table::release(dependent& finished) {
  released result;
  const std::lock_guard guard(lock_);
  for (const dependent::claim& each : finished.claims_) {
    const auto entry = addresses_.find(each.address);
    holders& present = entry->second;
    --present.count;
    for (; present.first != nullptr && present.admit(*present.first);
         present.first = present.first->next) {
      dependent& next = *present.first->whole;
      if (next.missing_.fetch_sub(1, openmp::release) != 1) continue;
      next.owner_ != nullptr ? result.tasks.push_back(next.owner_) : void(result.ends_wait = true);
    }
    if (present.count == 0) addresses_.erase(entry);
  }
  result.ends_wait |= addresses_.empty();
  is_empty_.store(addresses_.empty(), openmp::release);
  return result;
}

}  // namespace filch::openmp
