// Roots that repeat or lie inside each other, counted once however they are spelled.
#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "scan/directory.hpp"

namespace cli::scan {

struct root {
  std::string path;
  status found;
};

/// Roots are scanned in waves, the outermost first, and one that an earlier wave has met is left
/// out. Paths alone cannot decide that: an exclusion, a mount or a permission may be in the way.
class root_set {
 public:
  explicit root_set(std::vector<root> given);

  /// Whether the walk must call `meet`.
  bool may_overlap() const { return members_.size() > 1; }

  /// Empty when there are no more. Not while jobs run.
  std::vector<root> next_wave();

  /// The walk has come to this directory from its parent. False if it is counted as a root.
  bool meet(identity id);

  /// The walk has listed these entries of that directory.
  void meet(identity parent, const batch& listed);

  /// Whether this directory is a root.
  bool has(identity id) const { return members_.contains({id, {}}); }

 private:
  struct member {
    root given;
    std::size_t order = 0;
    std::size_t wave = 0;
    bool started = false;
    std::atomic<bool> met{false};  // Relaxed: it is read after the wave has been waited for.
  };

  // A directory by its identity. Anything else, which may have other names, by its parent's and
  // its own name.
  std::map<std::pair<identity, std::string>, member> members_;
  std::vector<member*> waiting_;  // The next to start is last.
};

}  // namespace cli::scan
