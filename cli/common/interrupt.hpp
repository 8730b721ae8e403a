// Ctrl-C for a job whose results so far are worth printing.
#pragma once

#include <atomic>
#include <functional>

namespace cli {

/// Calls `work`, during which Ctrl-C only sets the flag that it is given, and then `print`. If
/// Ctrl-C came, the program dies of it after that.
void work_then_print(const std::function<void(const std::atomic<bool>& interrupted)>& work,
                     const std::function<void()>& print);

}  // namespace cli
