// The scan as jobs that make more jobs, apart from whatever runs them.
#pragma once

#include <cstddef>
#include <vector>

#include "scan/directory.hpp"
#include "scan/node.hpp"
#include "scan/scan.hpp"

namespace cli::scan {

class walker;

/// A directory to read, or the rest of a large one. Jobs never wait, and may run in any order.
struct job {
  /// `thread` is the caller's own among those that run jobs, and at most `filch::max_pool_size`.
  void operator()(std::size_t thread);

  walker* owner;
  node_ptr place;
  directory::handle half_read{};
};

class runner {
 public:
  /// How many jobs run at once. One thread more than that may take part.
  virtual std::size_t threads() const = 0;
  /// Called first, if there are too few descriptors for that many.
  virtual void limit_threads(std::size_t most) = 0;
  /// Runs these and all that they spawn.
  virtual void run(std::vector<job> first) = 0;
  virtual void spawn(job next) = 0;

 protected:
  ~runner() = default;
};

result walk(const request& asked, runner& threads);

}  // namespace cli::scan
