// The recording that FILCH_TRACE asks for.
#include <algorithm>
#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "common/fail.hpp"
#include "platform/static_mutex.hpp"
#include "trace/trace_file.hpp"
#include "trace/watch.hpp"

namespace filch::detail::trace {
namespace {

bool is_blank(const logs& recorded) noexcept {
  return std::ranges::all_of(recorded.threads,
                             [](const thread_log& log) { return log.sites.empty(); });
}

void save_whole_run(int signal, ending how) noexcept;

constexpr watcher own_watcher{
    [](const void* lock, lock_kind kind, const void* caller) noexcept {
      if (const access locked(access::if_enrolled); locked.get() != nullptr) {
        locked.get()->want_watched_lock(lock, kind, caller);
      }
    },
    &note_lock, [](int signal) noexcept { save_whole_run(signal, ending::abrupt); }};

// It is never destroyed, since a signal may end the recording while the program exits.
class whole_run {
 public:
  explicit whole_run(std::string_view pattern)
      : pattern_(std::filesystem::absolute(pattern).string()),
        claim_(trimmed_variable(claim_variable)),
        events_(events_from_environment()),
        process_(platform::process_id()) {
    start(std::string(pattern));
  }

  // Under `filch run`, a forked child that goes on to use filch is recorded from there.
  void note_use() {
    const std::uint64_t process = platform::process_id();
    const bool is_child = process_.exchange(process) != process;
    if (is_child) {
      std::construct_at(&mutex_);
      session_ = 0;
      is_used_ = false;
    }
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_used_, true) || claim_.empty()) return;
    if (is_child) start(pattern_);
    if (session_ == 0) return;
    const auto attach = reinterpret_cast<attach_function*>(platform::find_function(attach_name));
    const attachment given = attach != nullptr ? attach(&own_watcher) : attachment{};
    if (given.follow_this_thread != nullptr) expect_every_lock(given.follow_this_thread);
    take_name(given.earlier);
  }

  // A program that only links filch, run with the variable still exported, leaves the file alone.
  void save(int signal, ending how) {
    if (process_ != platform::process_id()) return;
    const std::lock_guard lock(mutex_);
    if (session_ == 0) return;
    std::optional<logs> recorded = stop_session(std::exchange(session_, 0), how);
    if (!recorded || (!is_used_ && is_blank(*recorded))) return;
    if (!is_used_ && !claim_.empty()) take_name(0);
    recorded->signal = signal;
    if (save_recording(std::move(*recorded), path_) && has_other_name_) {
      warn("the job has left one more trace", path_);
    }
  }

 private:
  void start(std::string path) {
    const std::string id = std::to_string(platform::process_id());
    for (std::size_t mark = 0; (mark = path.find("%p", mark)) != std::string::npos;) {
      path.replace(mark, 2, id);
    }
    session_ = start_recording(path_ = std::move(path), events_);
  }

  // The first process of a job to use filch writes run.json, and any other run.4711.json. A second
  // copy of filch in a process writes run.4711-1.json.
  void take_name(unsigned earlier_copies) {
    std::error_code ignored;
    const bool is_unique = pattern_.find("%p") != std::string::npos && earlier_copies == 0;
    has_other_name_ = !std::filesystem::remove(claim_, ignored) && !is_unique;
    if (!has_other_name_) return;
    std::filesystem::path own = path_;
    std::string id = std::to_string(platform::process_id());
    if (earlier_copies != 0) id += '-' + std::to_string(earlier_copies);
    path_ = own.replace_extension(id + own.extension().string()).string();
  }

  const std::string pattern_;
  const std::string claim_;
  const std::optional<std::uint64_t> events_;
  std::atomic<std::uint64_t> process_;  // that the rest belongs to

  platform::static_mutex mutex_;
  std::string path_;
  session_number session_ = 0;
  bool is_used_ = false;
  bool has_other_name_ = false;
};

constinit whole_run* this_run = nullptr;

void save_whole_run(int signal, ending how) noexcept {
  FILCH_TRY { this_run->save(signal, how); }
  FILCH_CATCH_ALL { warn("cannot write the trace (out of memory)"); }
}

struct from_start_to_exit {
  from_start_to_exit() noexcept {
    const std::string_view pattern = trimmed_variable("FILCH_TRACE");
    if (pattern.empty() || platform::is_privileged_by_file()) return;
    FILCH_TRY { this_run = new whole_run(pattern); }
    FILCH_CATCH_ALL { warn("cannot record the trace (out of memory)"); }
  }
  ~from_start_to_exit() {
    if (this_run != nullptr) save_whole_run(0, ending::orderly);
  }
  from_start_to_exit(const from_start_to_exit&) = delete;
  from_start_to_exit& operator=(const from_start_to_exit&) = delete;
};

// Made before the program's own statics, and so destroyed after them.
#if defined(__GNUC__) && !defined(__APPLE__)
[[gnu::init_priority(101)]]
#endif
const from_start_to_exit lifetime;

}  // namespace

void note_pool() noexcept {
  if (this_run == nullptr) return;
  FILCH_TRY { this_run->note_use(); }
  FILCH_CATCH_ALL { warn("cannot record the trace (out of memory)"); }
}

}  // namespace filch::detail::trace
