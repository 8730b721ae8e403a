// All that the scan asks of the system: directory_posix.cpp or directory_windows.cpp.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

namespace cli::scan {

enum class kind : std::uint8_t { unknown, directory, file, symlink, other };

/// The same for every name of one file.
struct identity {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;

  friend auto operator<=>(const identity&, const identity&) = default;
};

struct sizes {
  std::uint64_t apparent = 0;
  std::uint64_t disk = 0;

  /// Stops at the greatest value: three sparse files can claim more than 64 bits hold.
  sizes& operator+=(sizes more) {
    apparent = apparent + more.apparent < apparent ? UINT64_MAX : apparent + more.apparent;
    disk = disk + more.disk < disk ? UINT64_MAX : disk + more.disk;
    return *this;
  }
  friend bool operator==(const sizes&, const sizes&) = default;
};

struct status {
  kind type = kind::unknown;
  bool has_other_names = false;
  identity id;
  sizes bytes;
};

/// Some of a directory's entries, never "." or "..". The names last until the next read.
struct batch {
  struct entry {
    const char* name;
    std::uint64_t inode;  ///< Only an order to visit them in.
    kind type;
  };

  // About 1,000 short names: a millisecond of `stat`, and the piece of a large directory that one
  // thread takes.
  static constexpr std::size_t capacity = std::size_t{32} * 1024;
  // Reading stops with less room than this, which holds the longest name.
  static constexpr std::size_t reserve = 2048;

  std::vector<entry> entries;
  alignas(std::uint64_t) std::array<char, capacity> bytes;  // Not cleared: few pages are touched.
};

/// How entries are listed where there is a choice, which is on Linux.
enum class back_end { tuned, portable };

/// An open directory. No call follows a symbolic link that is the last part of a name. A call
/// that fails sets `error`. One thread at a time may read, while any number make the other calls.
class directory {
 public:
  using handle = std::shared_ptr<directory>;
  struct native;

  /// Where relative paths start. It cannot be read.
  static handle current();

  /// `name` may be a path, of any length.
  handle open(const char* name, std::error_code& error) const;
  status stat(const char* name, std::error_code& error) const;
  status stat(std::error_code& error) const;

  /// Replaces `into` with the next entries. False if none follow those.
  bool read(batch& into, back_end how, std::error_code& error);

  explicit directory(std::unique_ptr<native> state);
  ~directory();

 private:
  std::unique_ptr<native> native_;
};

/// Makes room for `wanted` open directories, and returns for how many there is.
std::size_t reserve_handles(std::size_t wanted);

/// How often this thread has had to sleep, as on a disk. Always 0 where the system does not tell.
std::uint64_t times_slept();

/// Whether `text` matches a shell pattern, in which `*` also matches a slash or a leading dot.
bool glob_matches(const char* pattern, const char* text);

/// The characters that end a part of a path.
#ifdef _WIN32
inline constexpr const char* separators = "/\\";
#else
inline constexpr const char* separators = "/";
#endif

/// Whether `glob_matches` gives a meaning to `[...]` and to a backslash.
#ifdef _WIN32
inline constexpr bool globs_have_sets_and_escapes = false;
#else
inline constexpr bool globs_have_sets_and_escapes = true;
#endif

/// Whether `error` says that the entry is no longer there.
inline bool is_gone(std::error_code error) { return error == std::errc::no_such_file_or_directory; }

}  // namespace cli::scan
