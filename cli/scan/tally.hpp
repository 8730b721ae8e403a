// Adding up what the threads find, so that the order in which they find it leaves no trace.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "scan/node.hpp"
#include "scan/scan.hpp"

namespace cli::scan {

/// The files with several names that have been seen, shared by all threads.
class hard_links {
 public:
  /// The name that a file's bytes are ranked under: the first in the order of paths.
  struct first_name {
    location where;
    status found;
  };

  explicit hard_links(bool keep_names) : keep_names_{keep_names} {}

  /// True for the first call with this file.
  bool add(const node_ptr& parent, std::string_view name, const status& found);

  /// Once the walk is over.
  void for_each_name(const std::function<void(const first_name&)>& use) const;

 private:
  struct hash {
    std::size_t operator()(identity id) const noexcept;
  };
  struct alignas(128) shard {
    std::mutex mutex;
    std::unordered_map<identity, std::unique_ptr<first_name>, hash> files;
  };

  bool keep_names_;
  std::array<shard, 32> shards_;
};

/// The largest of the entries offered. Of equal ones, it keeps the first in the order of paths.
class ranking {
 public:
  explicit ranking(const request& asked) : asked_{asked} {}

  void offer(const node_ptr& parent, std::string_view name, sizes bytes);
  void merge(const ranking& other);
  std::vector<ranked> sorted() &&;

 private:
  struct entry {
    location where;
    sizes bytes;
  };
  bool outranks(const node& parent, std::string_view name, sizes bytes, const entry& other) const;
  auto order() const;

  const request& asked_;
  std::vector<entry> heap_;  // The least is at the front.
};

/// What one thread has found.
class tally {
 public:
  tally(const request& asked, hard_links& links) : asked_{asked}, links_{links}, largest_{asked} {}

  /// An entry with no size.
  void count(kind type);
  void add_directory(const node_ptr& place, sizes bytes);
  /// Anything but a directory.
  void add(const node_ptr& parent, std::string_view name, const status& found);
  void fail(const node_ptr& parent, std::string_view name, std::error_code cause);
  void skip_loop(const node_ptr& place, const node& ancestor);

  void merge(tally&& other);
  /// For the tally that all the others were merged into.
  result finish() &&;

 private:
  void rank(const node_ptr& parent, std::string_view name, const status& found);
  extension_total& total_for(std::string_view name);
  bool wants_sizes() const { return asked_.top > 0 || asked_.depth; }
  void add_contents(node& place, sizes bytes);
  void add_up_directories();
  std::vector<ranked> largest_directories() const;
  std::vector<branch> tree() const;

  const request& asked_;
  hard_links& links_;
  totals sum_;
  std::vector<std::pair<location, std::error_code>> failures_;
  std::vector<std::pair<location, const node*>> loops_;  // The location keeps the ancestor alive.

  // Empty unless a list is asked for.
  ranking largest_;
  std::vector<node_ptr> directories_;  // Those whose size is wanted.
  std::vector<std::pair<node*, sizes>>
      contents_;  // Runs of entries that count towards one of them.
  std::vector<ranked> file_roots_;
  std::map<std::string, extension_total, std::less<>> extensions_;
};

}  // namespace cli::scan
