// How a thread gets a handle for any directory, at any depth, while few are open.
#pragma once

#include <cstddef>
#include <system_error>
#include <vector>

#include "scan/directory.hpp"
#include "scan/node.hpp"

namespace cli::scan {

/// The open directories of one thread: the last that it entered, and some of the ancestors. A
/// thread works depth first, so the directory that it needs next is nearly always among them.
class trail {
 public:
  /// Keeps `length` directories open, and one more while it moves.
  explicit trail(std::size_t length) : length_{length} {}

  /// Opens `place` again if no thread has it open. The result lasts until the next call.
  const directory* reach(const node_ptr& place, std::error_code& error);

  /// `place` is the directory last reached, or below it.
  void enter(node_ptr place, directory::handle opened);

 private:
  struct step {
    node_ptr place;
    directory::handle opened;
  };

  const directory* descend(const node_ptr& place, const node* base, directory::handle opened,
                           std::error_code& error);

  std::size_t length_;
  std::vector<step> steps_;  // Each is an ancestor of the next.
};

}  // namespace cli::scan
