#include "watch/screen.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <iostream>
#include <string_view>

namespace cli::watch {
namespace {

// The second screen, the cursor, and the wrapping of long lines.
constexpr std::string_view take_over = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view put_back = "\x1b[?7h\x1b[?25h\x1b[?1049l";

std::atomic<int> ending{0};
std::atomic<bool> suspending{false};

void note(int signal) {
  if (signal == SIGTSTP) {
    suspending = true;
  } else {
    ending = signal;
  }
}

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

void show(std::string_view text) { std::cout << text << std::flush; }

}  // namespace

bool can_animate() { return ::isatty(STDOUT_FILENO) != 0 && variable("TERM") != "dumb"; }

bool colour_is_welcome() { return variable("NO_COLOR").empty(); }

screen::screen() {
  for (std::size_t i = 0; i < signals.size(); ++i) {
    previous_[i] = std::signal(signals[i], note);
    if (previous_[i] == SIG_IGN) std::signal(signals[i], SIG_IGN);  // As under nohup.
  }
  show(take_over);
}

screen::~screen() {
  show(put_back);
  for (std::size_t i = 0; i < signals.size(); ++i) std::signal(signals[i], previous_[i]);
}

void screen::draw(const std::vector<std::string>& lines) {
  if (suspending.exchange(false)) {
    show(put_back);
    std::signal(SIGTSTP, SIG_DFL);
    std::raise(SIGTSTP);
    std::signal(SIGTSTP, note);
    show(take_over);
  }
  // Each line is erased before it is written: afterwards, a full one would lose its last character.
  std::string text;
  for (std::size_t row = 0; row < lines.size(); ++row) {
    const char* const erase = row + 1 < lines.size() ? "\x1b[K" : "\x1b[J";
    text.append("\x1b[")
        .append(std::to_string(row + 1))
        .append(";1H")
        .append(erase)
        .append(lines[row]);
  }
  show(text);
}

int screen::ending_signal() { return ending; }

}  // namespace cli::watch
