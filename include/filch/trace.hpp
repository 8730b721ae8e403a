// Recording a region of a program, for `filch report` and Perfetto.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "filch/count.hpp"
#include "filch/detail/config.hpp"

namespace filch {

struct recording_options {
  /// The most that one thread keeps, at 40 bytes each. All threads together keep 8 times as many.
  /// 0 takes `FILCH_TRACE_EVENTS`, or else 1,048,576. Setting either also turns summing off,
  /// except for brief joins, so that every task has its own bar.
  count events_per_thread{};
};

/// Records what every thread of the process does in filch, from its making until `stop` or its end.
/// `FILCH_TRACE=path` does the same for a whole run.
///
/// It never fails the program. If the file cannot be written, or a recording is under way already,
/// it prints one warning and records nothing.
class FILCH_API recording {
 public:
  explicit recording(const std::string& path, const recording_options& options = {})
      : recording(options, path) {}
  ~recording();

  recording(const recording&) = delete;
  recording& operator=(const recording&) = delete;

  /// False if it could not start, and once it has stopped.
  [[nodiscard]] bool active() const noexcept { return session_ != 0; }

  /// Stops, and returns whether this call wrote the whole file. A forked child writes nothing.
  bool stop() noexcept;

 private:
  recording(const recording_options& options, std::string_view path);

  struct file;
  std::unique_ptr<file> file_;
  std::uint64_t session_ = 0;
};

}  // namespace filch
