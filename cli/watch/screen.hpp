// The terminal on standard output.
#pragma once

#include <array>
#include <csignal>
#include <string>
#include <vector>

namespace cli::watch {

/// Whether standard output is a terminal that can move its cursor.
bool can_animate();

/// False if NO_COLOR asks for none.
bool colour_is_welcome();

/// While it lives, the terminal shows its second screen and no cursor, and signals that would end
/// or suspend the program are held until the terminal has been put back. One at a time.
class screen {
 public:
  screen();
  ~screen();
  screen(const screen&) = delete;
  screen& operator=(const screen&) = delete;

  /// Replaces what is shown. After Ctrl-Z it first suspends the program.
  void draw(const std::vector<std::string>& lines);

  /// The signal that has asked the program to end, or 0. The caller must raise it afterwards.
  static int ending_signal();

 private:
  static constexpr std::array signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
  std::array<void (*)(int), signals.size()> previous_{};
};

}  // namespace cli::watch
