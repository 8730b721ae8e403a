// Every call is relative to a descriptor, so the kernel looks up one name and depth has no limit.
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string_view>

#include "scan/directory.hpp"

namespace cli::scan {

struct directory::native {
  native() = default;
  native(const native&) = delete;
  native& operator=(const native&) = delete;
  ~native() {
    if (stream != nullptr) {
      ::closedir(stream);
    } else if (descriptor >= 0) {
      ::close(descriptor);
    }
  }

  int descriptor = AT_FDCWD;
  DIR* stream = nullptr;  // Owns the descriptor, once the portable reader has made it.
};

namespace {

std::error_code last_error() { return {errno, std::generic_category()}; }

bool is_dot_or_dot_dot(const char* name) {
  return name[0] == '.' && (name[1] == '\0' || (name[1] == '.' && name[2] == '\0'));
}

template <class Record>
kind kind_of([[maybe_unused]] const Record& record) {
#ifdef DT_UNKNOWN
  switch (record.d_type) {
    case DT_UNKNOWN:
      return kind::unknown;
    case DT_DIR:
      return kind::directory;
    case DT_REG:
      return kind::file;
    case DT_LNK:
      return kind::symlink;
    default:
      return kind::other;
  }
#else
  return kind::unknown;
#endif
}

status status_of(const struct stat& found) {
  constexpr std::uint64_t block = 512;
  const kind type = S_ISREG(found.st_mode)   ? kind::file
                    : S_ISDIR(found.st_mode) ? kind::directory
                    : S_ISLNK(found.st_mode) ? kind::symlink
                                             : kind::other;
  return {type,
          type != kind::directory && found.st_nlink > 1,
          {static_cast<std::uint64_t>(found.st_dev), static_cast<std::uint64_t>(found.st_ino)},
          {static_cast<std::uint64_t>(std::max<off_t>(found.st_size, 0)),
           static_cast<std::uint64_t>(found.st_blocks) * block}};
}

/// Opens the front of a path that is too long for one call, and leaves the rest in `name`.
directory::handle open_front(const directory& from, const char*& name, std::error_code& error) {
  constexpr std::size_t piece = 1000;  // below every system's PATH_MAX
  directory::handle front;
  while (::strnlen(name, piece + 1) > piece) {
    const std::size_t slash = std::string_view{name, piece}.rfind('/');
    if (slash == std::string_view::npos) break;
    front = (front ? *front : from).open(std::string{name, slash + 1}.c_str(), error);
    if (!front) return nullptr;
    name += slash + std::strspn(name + slash, "/");
    if (*name == '\0') name = ".";
  }
  if (!front) error = std::make_error_code(std::errc::filename_too_long);
  return front;
}

bool read_portably(directory::native& from, batch& into, std::error_code& error) {
  if (from.stream == nullptr) from.stream = ::fdopendir(from.descriptor);
  if (from.stream == nullptr) {
    error = last_error();
    return false;
  }
  for (std::size_t used = 0; batch::capacity - used >= batch::reserve;) {
    errno = 0;
    const dirent* const record = ::readdir(from.stream);
    if (record == nullptr) {
      error = last_error();
      return false;
    }
    if (is_dot_or_dot_dot(record->d_name)) continue;
    const std::size_t length = std::strlen(record->d_name) + 1;
    if (length > batch::reserve) {
      error = std::make_error_code(std::errc::filename_too_long);
      return false;
    }
    std::memcpy(&into.bytes[used], record->d_name, length);
    into.entries.push_back({&into.bytes[used], record->d_ino, kind_of(*record)});
    used += std::max(length, sizeof(batch::entry));
  }
  return true;
}

#ifdef __linux__
bool read_records(int descriptor, batch& into, std::error_code& error) {
  // ext4 gives its last entry this position, which saves the call that would return nothing.
  constexpr std::int64_t end_of_directory = INT64_MAX;
  for (std::size_t used = 0; batch::capacity - used >= batch::reserve;) {
    const long got =
        ::syscall(SYS_getdents64, descriptor, &into.bytes[used], batch::capacity - used);
    if (got < 0) error = last_error();
    if (got <= 0) return false;
    std::int64_t position = 0;
    for (const std::size_t end = used + static_cast<std::size_t>(got); used < end;) {
      const auto& record = *reinterpret_cast<const dirent64*>(&into.bytes[used]);
      used += record.d_reclen;
      position = record.d_off;
      if (!is_dot_or_dot_dot(record.d_name)) {
        into.entries.push_back({record.d_name, record.d_ino, kind_of(record)});
      }
    }
    if (position == end_of_directory) return false;
  }
  return true;
}
#endif

}  // namespace

directory::directory(std::unique_ptr<native> state) : native_{std::move(state)} {}

directory::~directory() = default;

directory::handle directory::current() {
  return std::make_shared<directory>(std::make_unique<native>());
}

directory::handle directory::open(const char* name, std::error_code& error) const {
  auto opened = std::make_unique<native>();
  opened->descriptor =
      ::openat(native_->descriptor, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (opened->descriptor >= 0) return std::make_shared<directory>(std::move(opened));
  if (errno != ENAMETOOLONG) {
    error = last_error();
  } else if (const handle front = open_front(*this, name, error)) {
    return front->open(name, error);
  }
  return nullptr;
}

status directory::stat(const char* name, std::error_code& error) const {
  struct stat found;
  if (::fstatat(native_->descriptor, name, &found, AT_SYMLINK_NOFOLLOW) == 0) {
    return status_of(found);
  }
  if (errno != ENAMETOOLONG) {
    error = last_error();
  } else if (const handle front = open_front(*this, name, error)) {
    return front->stat(name, error);
  }
  return {};
}

status directory::stat(std::error_code& error) const {
  struct stat found;
  if (::fstat(native_->descriptor, &found) == 0) return status_of(found);
  error = last_error();
  return {};
}

bool directory::read(batch& into, [[maybe_unused]] back_end how, std::error_code& error) {
  into.entries.clear();
#ifdef __linux__
  if (how == back_end::tuned) return read_records(native_->descriptor, into, error);
#endif
  return read_portably(*native_, into, error);
}

std::size_t reserve_handles(std::size_t wanted) {
  // For what was inherited or is opened elsewhere. With less to spare than this, they are counted.
  constexpr std::size_t others = 256;
  constexpr std::size_t first_table = 60;
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return wanted;
  if (limit.rlim_cur < wanted + others) {
    const rlimit raised{std::min<rlim_t>(wanted + others, limit.rlim_max), limit.rlim_max};
    if (::setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  }
  if (limit.rlim_cur < wanted + others) {
    std::size_t unused = 0;
    for (int each = 0; static_cast<rlim_t>(each) < limit.rlim_cur; ++each) {
      if (::fcntl(each, F_GETFD) < 0) ++unused;
    }
    wanted = std::min(wanted, unused);
  }
  // Once a process has threads, Linux waits milliseconds each time it grows the descriptor table.
  if (wanted > first_table) {
    const int highest = ::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, static_cast<int>(wanted));
    if (highest >= 0) ::close(highest);
  }
  return wanted;
}

std::uint64_t times_slept() {
  rusage used{};
#ifdef RUSAGE_THREAD
  ::getrusage(RUSAGE_THREAD, &used);
#endif
  return static_cast<std::uint64_t>(used.ru_nvcsw);
}

bool glob_matches(const char* pattern, const char* text) {
  return ::fnmatch(pattern, text, 0) == 0;
}

}  // namespace cli::scan
