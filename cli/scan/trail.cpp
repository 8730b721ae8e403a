#include "scan/trail.hpp"

#include <utility>

namespace cli::scan {
namespace {

/// Nothing if ".." no longer leads to `goal`, because something was moved.
directory::handle climb(directory::handle at, std::size_t levels, const node& goal) {
  std::error_code error;
  for (; at && levels > 0; --levels) at = at->open("..", error);
  return at && at->stat(error).id == goal.id && !error ? at : nullptr;
}

}  // namespace

const directory* trail::reach(const node_ptr& place, std::error_code& error) {
  step left;
  while (!steps_.empty() && !contains(*steps_.back().place, *place)) {
    left = std::move(steps_.back());
    steps_.pop_back();
  }
  if (!steps_.empty() && steps_.back().place == place) return steps_.back().opened.get();

  // A thief mostly finds the directory still open in the trail of its victim.
  if (directory::handle shared = place->opened.lock()) {
    enter(place, std::move(shared));
    return steps_.back().opened.get();
  }

  const node* const base = steps_.empty() ? nullptr : steps_.back().place.get();
  if (left.place) {
    // Going down from the top each time would make a deep tree quadratic.
    const node& fork = common_ancestor(*left.place, *place);
    const std::size_t up = left.place->depth - fork.depth;
    const std::size_t down = fork.depth - (base != nullptr ? base->depth : 0);
    if (fork.id && up < down) {
      if (directory::handle reached = climb(std::move(left.opened), up, fork)) {
        return descend(place, &fork, std::move(reached), error);
      }
    }
    left = {};
  }
  return descend(place, base, base != nullptr ? steps_.back().opened : nullptr, error);
}

// With no base, it starts from the current directory.
const directory* trail::descend(const node_ptr& place, const node* base, directory::handle opened,
                                std::error_code& error) {
  std::vector<const node_ptr*> route;
  const node_ptr* at = &place;
  for (; at->get() != base && (*at)->parent; at = &(*at)->parent) route.push_back(at);
  if (steps_.empty() || steps_.back().place != *at) {
    enter(*at, opened ? std::move(opened) : directory::current());
  }
  opened.reset();
  for (; !route.empty(); route.pop_back()) {
    const node_ptr& next = *route.back();
    directory::handle below = steps_.back().opened->open(next->name.c_str(), error);
    if (!below) return nullptr;
    enter(next, std::move(below));
  }
  return steps_.back().opened.get();
}

void trail::enter(node_ptr place, directory::handle opened) {
  if (!steps_.empty() && steps_.back().place == place) {
    steps_.pop_back();
  } else if (steps_.size() == length_) {
    steps_.erase(steps_.begin());
  }
  steps_.push_back({std::move(place), std::move(opened)});
}

}  // namespace cli::scan
