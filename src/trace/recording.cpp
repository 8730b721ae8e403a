// Starting a recording, by the API or by FILCH_TRACE, and saving it.
#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string_view>
#include <system_error>
#include <utility>

#include "common/fail.hpp"
#include "filch/errors.hpp"
#include "filch/trace.hpp"
#include "trace/profile.hpp"
#include "trace/session.hpp"

namespace filch {
namespace detail::trace {
namespace {

namespace fs = std::filesystem;

// Keeps every table of a profile within the range of `row`.
constexpr std::uint64_t most_events_per_thread = std::uint64_t{1} << 26;

constinit std::atomic<bool> has_made_pool{false};

std::string_view trimmed_variable(const char* name) noexcept {
  const char* const value = std::getenv(name);
  std::string_view text = value != nullptr ? value : "";
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

std::uint64_t default_events_per_thread() noexcept {
  const std::string_view text = trimmed_variable("FILCH_TRACE_EVENTS");
  if (text.empty()) return limits::events_per_thread;
  std::uint64_t events = 0;
  const char* const stop = std::from_chars(text.data(), text.data() + text.size(), events).ptr;
  const bool is_number = stop == text.data() + text.size();
  if (is_number && events >= 1 && events <= most_events_per_thread) return events;
  warn("ignoring FILCH_TRACE_EVENTS, which must be a number from 1 to 67108864", text);
  return limits::events_per_thread;
}

void warn_unwritten(const std::string& path, std::error_code cause) {
  warn(("cannot write the trace (" + cause.message() + ")").c_str(), path);
}

std::error_code last_error() noexcept {
  return {errno != 0 ? errno : EIO, std::generic_category()};
}

// Finds out now what would otherwise come to light after the run. It leaves an earlier trace as it
// is, and does not open a pipe or a device.
std::error_code check_writable(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::is_other(status)) return {};
  const bool is_new = !fs::exists(fs::symlink_status(path, ignored));
  std::FILE* const file = std::fopen(path.string().c_str(), "ab");
  if (file == nullptr) return last_error();
  std::fclose(file);
  if (is_new) fs::remove(path, ignored);
  return {};
}

// Makes the path absolute, since the program may change its directory. 0 on failure.
session_number start(std::string& path, std::uint64_t events_per_thread) {
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(path, error);
  if (!error) error = check_writable(whole);
  if (error) return warn_unwritten(path, error), 0;

  path = whole.string();
  const session_number started = start_session(events_per_thread);
  if (started == 0) warn("another recording is under way, so this one is not made", path);
  return started;
}

bool is_blank(const logs& recorded) noexcept {
  return std::ranges::all_of(recorded.threads, [](const thread_log& log) {
    return log.locks.empty() &&
           std::ranges::all_of(log.events, [](const event& e) { return e.what == step::usage; });
  });
}

// Closes the file.
std::error_code write_into(std::FILE* opened, const profile& whole) {
  if (opened == nullptr) return last_error();
  const auto close = [](std::FILE* open) { return std::fclose(open); };
  std::unique_ptr<std::FILE, decltype(close)> file(opened);
  std::setvbuf(file.get(), nullptr, _IONBF, 0);  // so that a child forked now has none to flush
  errno = 0;
  write_json(whole, file.get());
  if (std::ferror(file.get()) != 0 || close(file.release()) != 0) return last_error();
  return {};
}

// By way of a new file, so that a full disk spares an earlier trace and two processes cannot mix
// theirs. The time is in its name since processes in two containers may have one id.
std::error_code replace_file(const profile& whole, const std::string& path, fs::file_status old) {
  const std::string name = path + '.' + std::to_string(platform::process_id()) + '-' +
                           std::to_string(platform::now()) + ".tmp";
  const fs::path draft = name;
  std::FILE* const file = std::fopen(name.c_str(), "wbx");
  if (file == nullptr) return last_error();
  const auto remove = [](const fs::path* left_over) {
    std::error_code ignored;
    fs::remove(*left_over, ignored);
  };
  const std::unique_ptr<const fs::path, decltype(remove)> unless_renamed(&draft);

  std::error_code error;
  if (fs::exists(old)) fs::permissions(draft, old.permissions(), error);
  error = write_into(file, whole);
  if (!error) fs::rename(draft, path, error);
  return error;
}

// What cannot be replaced is written in place: a link, a pipe, a device, a mounted file, or a file
// in a read-only directory.
std::error_code write_trace(const profile& whole, const std::string& path) {
  using std::errc;
  constexpr std::array forbidden{errc::permission_denied,     errc::operation_not_permitted,
                                 errc::read_only_file_system, errc::device_or_resource_busy,
                                 errc::filename_too_long,     errc::invalid_argument};
  std::error_code error;
  const fs::file_status old = fs::symlink_status(path, error);
  if (!fs::exists(old) || fs::is_regular_file(old)) {
    error = replace_file(whole, path, old);
    if (std::ranges::none_of(forbidden, [&](errc each) { return error == each; })) return error;
  }
  return write_into(std::fopen(path.c_str(), "wb"), whole);
}

bool save(logs recorded, const std::string& path) {
  const profile whole = make_profile(std::move(recorded));
  if (const std::error_code error = write_trace(whole, path)) {
    return warn_unwritten(path, error), false;
  }
  if (whole.dropped != 0) {
    const std::string message = std::to_string(whole.dropped) +
                                " events did not fit in the trace; raise FILCH_TRACE_EVENTS or "
                                "record a shorter region";
    warn(message.c_str(), path);
  }
  return true;
}

bool stop(session_number session, const std::string& path, bool even_if_blank) noexcept {
  FILCH_TRY {
    std::optional<logs> recorded = stop_session(session);
    return recorded && (even_if_blank || !is_blank(*recorded)) && save(std::move(*recorded), path);
  }
  FILCH_CATCH_ALL {
    warn("cannot write the trace (out of memory)", path);
    return false;
  }
}

// The recording that FILCH_TRACE asks for.
class whole_run {
 public:
  whole_run() noexcept {
    FILCH_TRY {
      path_ = trimmed_variable("FILCH_TRACE");
      if (path_.empty() || platform::is_privileged_by_file()) return;
      for (std::size_t mark = 0; (mark = path_.find("%p", mark)) != std::string::npos;) {
        path_.replace(mark, 2, std::to_string(platform::process_id()));
      }
      session_ = start(path_, default_events_per_thread());
    }
    FILCH_CATCH_ALL { warn("cannot record the trace (out of memory)"); }
  }

  // A program that only links filch, run with the variable still exported, leaves the file alone.
  ~whole_run() {
    if (session_ != 0) stop(session_, path_, has_made_pool.load(relaxed));
  }

  whole_run(const whole_run&) = delete;
  whole_run& operator=(const whole_run&) = delete;

 private:
  std::string path_;
  session_number session_ = 0;
};

// Made before the program's own statics, and so destroyed after them.
#if defined(__GNUC__) && !defined(__APPLE__)
[[gnu::init_priority(101)]]
#endif
const whole_run from_environment;

}  // namespace

void note_pool() noexcept { has_made_pool.store(true, relaxed); }

}  // namespace detail::trace

recording::recording(std::string path, const recording_options& options) : path_(std::move(path)) {
  using namespace detail::trace;
  const count events = options.events_per_thread;
  if (events.negative() || events.value() > most_events_per_thread) {
    detail::raise_invalid_argument("events_per_thread must be from 0 to 67108864");
  }
  session_ = start(path_, events != 0 ? events.value() : default_events_per_thread());
  if (detail::fork_stack* const forks = detail::current_forks) note_forking(*forks);
}

recording::~recording() { stop(); }

bool recording::stop() noexcept {
  return session_ != 0 && detail::trace::stop(std::exchange(session_, 0), path_, true);
}

}  // namespace filch
