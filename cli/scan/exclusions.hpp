#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "scan/directory.hpp"

namespace cli::scan {

/// The patterns of --exclude. One with a slash in it is matched against the path, and against each
/// tail of it that follows a slash. Any other is matched against the name.
///
/// Matching whole paths would make a deep tree quadratic. So each directory keeps the places in
/// the patterns that its path can reach, and an entry's name is matched from those places on.
class exclusions {
 public:
  /// Indices into `cuts_`, in ascending order.
  using progress = std::vector<std::uint32_t>;

  explicit exclusions(const std::vector<std::string>& patterns);

  /// The progress of the empty path, which the roots follow.
  const progress& start() const { return start_; }

  /// The progress inside the directory `name`, given that of its parent.
  progress enter(const progress& parent, std::string_view name) const;

  /// Removes the entries that match, given the progress of their directory.
  void filter(const progress& parent, batch& listed) const;

  bool cover_root(std::string path) const;

 private:
  /// A place where a pattern can be when the path has just had a slash.
  struct cut {
    std::size_t pattern;
    std::size_t end;      ///< Where the part that matched the path so far ends.
    std::size_t resume;   ///< Where the rest begins. A `*` at the cut belongs to both.
    std::size_t slashes;  ///< How many literal slashes come before `end`.
  };

  void add_for_paths(const std::string& typed);
  bool covers(const progress& parent, const char* name, const char* rest_of_path) const;

  std::vector<std::string> for_names_;
  std::vector<std::string> for_paths_;
  std::vector<cut> cuts_;
  progress start_;
};

}  // namespace cli::scan
