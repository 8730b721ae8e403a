#pragma once

#include <string>
#include <vector>

#include "scan/node.hpp"

namespace cli::scan {

/// The patterns of --exclude. One with a slash in it is matched against the path, and against each
/// tail of it that follows a slash. Any other is matched against the name.
class exclusions {
 public:
  explicit exclusions(const std::vector<std::string>& patterns);

  /// Removes the entries of `parent` that match.
  void filter(const node& parent, batch& listed) const;

  bool cover_root(std::string path) const;

 private:
  std::vector<std::string> for_names_;
  std::vector<std::string> for_paths_;
};

}  // namespace cli::scan
