// Counting and sizing directory trees.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "scan/directory.hpp"

namespace cli::scan {

struct request {
  std::vector<std::string> roots;
  std::vector<std::string> excluded{};
  std::optional<std::size_t> threads{};  ///< None: it follows the cores and the disk.
  std::size_t top = 0;
  bool by_extension = false;
  bool by_apparent_size = false;  ///< What the rankings are ordered by, in place of disk usage.
  bool one_file_system = false;
  bool count_only = false;
  back_end listing = back_end::tuned;
  /// Looked at before each entry. A signal handler may set it, which rules out a stop_token.
  const std::atomic<bool>* stop = nullptr;
  /// Entries are added to it as they are listed.
  std::atomic<std::uint64_t>* progress = nullptr;
  /// How many levels below each root get a line in `result::tree`. With none, that stays empty.
  std::optional<std::size_t> depth{};
};

struct totals {
  std::uint64_t directories = 0;
  std::uint64_t files = 0;
  std::uint64_t symlinks = 0;
  std::uint64_t other = 0;
  sizes bytes{};

  std::uint64_t entries() const { return directories + files + symlinks + other; }
  friend bool operator==(const totals&, const totals&) = default;
};

struct ranked {
  std::string path;
  sizes bytes;

  friend bool operator==(const ranked&, const ranked&) = default;
};

/// A root, or a directory below one.
struct branch {
  std::string path;
  std::size_t depth = 0;  ///< 0 for a root.
  sizes bytes;            ///< With all that is below it.

  friend bool operator==(const branch&, const branch&) = default;
};

struct extension_total {
  std::string extension;  ///< With its dot. Empty for files that have none.
  std::uint64_t files = 0;
  sizes bytes{};

  friend bool operator==(const extension_total&, const extension_total&) = default;
};

struct failure {
  std::string path;
  std::error_code cause;

  friend bool operator==(const failure&, const failure&) = default;
};

/// A directory that is one of its own ancestors. It is neither counted nor entered.
struct loop {
  std::string path;
  std::string ancestor;

  friend bool operator==(const loop&, const loop&) = default;
};

/// Unless it is partial, this depends on the trees alone, never on the order of the work.
struct result {
  totals sum;
  std::vector<ranked> largest_files;
  std::vector<ranked> largest_directories;
  std::vector<extension_total> extensions;  ///< Largest first.
  std::vector<failure> failures;            ///< In the order of their paths.
  bool partial = false;
  std::vector<branch> tree{};  ///< Each is followed by what is below it, the largest first.
  std::vector<loop> loops{};   ///< In the order of their paths.

  friend bool operator==(const result&, const result&) = default;
};

/// Scans on a pool of its own.
result scan(const request& asked);

}  // namespace cli::scan
