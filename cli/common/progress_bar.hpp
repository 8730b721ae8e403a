#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <thread>

#include "common/text.hpp"

namespace cli {

/// While it lives, shows `text(elapsed)` on standard error, if that is a terminal. `text` is called
/// on another thread and must give ASCII; if there is none, nothing is shown. A short job ends
/// before anything is drawn. The line erases itself.
class status_line {
 public:
  explicit status_line(std::function<std::string(seconds)> text);

 private:
  std::jthread painter_;
};

/// A status line that shows how far `done` has come towards `total`, unless that is 0.
class progress_bar {
 public:
  progress_bar(std::string label, const std::atomic<std::uint64_t>& done, std::uint64_t total);

 private:
  status_line line_;
};

}  // namespace cli
