#include "common/progress_bar.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <stop_token>
#include <system_error>
#include <utility>

#include "common/terminal.hpp"
#include "common/text.hpp"

namespace cli {
namespace {

constexpr std::chrono::milliseconds first_frame{400};
constexpr std::chrono::milliseconds between_frames{100};
constexpr std::size_t bar_width = 30;

/// Returns false, at once, when asked to stop.
bool sleep_for(std::chrono::milliseconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

void paint(const std::stop_token& stop, const std::function<std::string(seconds)>& text) {
  const auto start = std::chrono::steady_clock::now();
  if (!sleep_for(first_frame, stop)) return;
  std::size_t width = 0;
  do {
    std::string line = text(std::chrono::steady_clock::now() - start);
    // It must cover the last line, and one that wraps could not be drawn over.
    width = std::min(std::max(width, line.size()), size_of_terminal(STDERR_FILENO).columns - 1);
    line.resize(width, ' ');
    std::fprintf(stderr, "\r%s", line.c_str());
  } while (sleep_for(between_frames, stop));
  std::fprintf(stderr, "\r%*s\r", static_cast<int>(width), "");
}

std::function<std::string(seconds)> bar_text(std::string label,
                                             const std::atomic<std::uint64_t>& done,
                                             std::uint64_t total) {
  if (total == 0) return {};
  return [label = std::move(label), &done, total](seconds elapsed) {
    // Relaxed: the number is only shown, and guards no other data.
    const std::uint64_t finished = std::min(done.load(std::memory_order_relaxed), total);
    const double share = static_cast<double>(finished) / static_cast<double>(total);
    std::string bar(bar_width, ' ');
    std::fill_n(bar.begin(), static_cast<std::size_t>(share * bar_width), '#');
    return label + " [" + bar + "] " + std::to_string(static_cast<int>(share * 100)) + "%, " +
           fixed_point(elapsed.count(), 1) + " s";
  };
}

}  // namespace

status_line::status_line(std::function<std::string(seconds)> text) {
  if (::isatty(STDERR_FILENO) == 0 || !text) return;
  try {
    painter_ = std::jthread{paint, std::move(text)};
  } catch (const std::system_error&) {
    return;  // The system has no thread to spare: the job matters more than its status.
  }
}

progress_bar::progress_bar(std::string label, const std::atomic<std::uint64_t>& done,
                           std::uint64_t total)
    : line_{bar_text(std::move(label), done, total)} {}

}  // namespace cli
