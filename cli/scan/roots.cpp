#include "scan/roots.hpp"

#include <algorithm>
#include <limits>

#include "scan/node.hpp"

namespace cli::scan {
namespace {

constexpr std::size_t last_wave = std::numeric_limits<std::size_t>::max();

/// The number of readable ancestors: any root that leads to this one has fewer.
std::size_t wave_of(const root& given) {
  std::error_code error;
  directory::handle at = directory::current()->open(given.path.c_str(), error);
  if (at) at->stat(".", error);
  if (error) return last_wave;  // Nothing is reached through it.
  std::size_t ancestors = 0;
  for (identity id = given.found.id; (at = at->open("..", error)); ++ancestors) {
    if (const identity below = std::exchange(id, at->stat(error).id); below == id) break;
  }
  return ancestors;
}

std::pair<identity, std::string> key_of(const root& given) {
  if (given.found.type == kind::directory) return {given.found.id, {}};
  const std::string_view name = last_part(given.path);
  const std::string parent = given.path.substr(0, given.path.size() - name.size()) + ".";
  std::error_code error;
  const identity id = directory::current()->stat(parent.c_str(), error).id;
  return {id, error ? given.path : std::string{name}};
}

}  // namespace

root_set::root_set(std::vector<root> given) {
  for (root& each : given) {
    const auto [at, is_new] = members_.try_emplace(key_of(each));
    if (!is_new) continue;
    member& added = at->second;
    added.order = waiting_.size();
    if (given.size() > 1) added.wave = wave_of(each);
    added.given = std::move(each);
    waiting_.push_back(&added);
  }
  std::sort(waiting_.begin(), waiting_.end(), [](const member* a, const member* b) {
    return std::pair{a->wave, a->order} > std::pair{b->wave, b->order};
  });
}

std::vector<root> root_set::next_wave() {
  std::vector<root> roots;
  for (std::size_t wave = 0; !waiting_.empty(); waiting_.pop_back()) {
    member& next = *waiting_.back();
    if (!roots.empty() && next.wave != wave) break;
    if (next.met.load(std::memory_order_relaxed)) continue;
    wave = next.wave;
    next.started = true;
    roots.push_back(next.given);
  }
  return roots;
}

bool root_set::meet(identity id) {
  const auto at = members_.find({id, {}});
  if (at == members_.end()) return true;
  at->second.met.store(true, std::memory_order_relaxed);
  return !at->second.started;
}

void root_set::meet(identity parent, const batch& listed) {
  const auto first_named = members_.upper_bound({parent, {}});
  if (first_named == members_.end() || first_named->first.first != parent) return;
  for (const batch::entry& each : listed.entries) {
    const auto at = members_.find({parent, each.name});
    if (at != members_.end()) at->second.met.store(true, std::memory_order_relaxed);
  }
}

}  // namespace cli::scan
