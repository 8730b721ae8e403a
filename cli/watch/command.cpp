#include "watch/command.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <memory>

#include "common/terminal.hpp"
#include "common/typed.hpp"
#include "watch/job.hpp"
#include "watch/picture.hpp"
#include "watch/screen.hpp"

namespace cli::watch {
namespace {

constexpr std::chrono::milliseconds between_frames{50};
constexpr std::size_t frames_that_mark_a_steal = 5;
constexpr seconds live_length{10};
constexpr seconds plain_length{1};
constexpr mandelbrot::image_size plain_tiles{80, 24};

struct arguments {
  std::optional<std::string> threads;
  std::optional<std::string> length;
};

std::size_t threads_of(const std::optional<std::string>& text) {
  if (!text) return std::min(filch::default_size().threads, max_workers);
  return typed{"--threads", *text}.whole_number(*text, "the number of workers", 1, max_workers);
}

seconds length_of(const std::string& text) {
  const typed given{"--seconds", text};
  const double length = given.finite_number(text);
  if (length < 0.01 || length > 3600) given.refuse("the length must be from 0.01 to 3600");
  return seconds{length};
}

void print(const lines& all) {
  for (const std::string& line : all) std::cout << line << '\n';
}

void animate(job& work, bool colour) {
  screen live;
  std::deque<snapshot> recent;
  do {
    recent.push_back(work.look());
    if (recent.size() > frames_that_mark_a_steal) recent.pop_front();
    live.draw(frame(recent.back(), recent.front(), size_of_terminal(STDOUT_FILENO).rows, colour));
  } while (!work.wait_for(between_frames) && screen::ending_signal() == 0);
}

void watch_live(std::size_t threads, seconds length) {
  const bool colour = colour_is_welcome();
  const auto [columns, rows] = size_of_terminal(STDOUT_FILENO);
  job work{threads, tiles_that_fit(columns, rows, threads), length};
  animate(work, colour);
  const snapshot last = work.look();
  print(tile_map(last, colour));
  std::cout << '\n';
  print(summary(last, colour));
}

void summarize(std::size_t threads, seconds length) {
  job work{threads, plain_tiles, length};
  while (!work.wait_for(std::chrono::seconds{1})) continue;
  print(summary(work.look(), false));
}

int run(const arguments& given) {
  const std::size_t threads = threads_of(given.threads);
  if (can_animate()) {
    watch_live(threads, given.length ? length_of(*given.length) : live_length);
  } else {
    summarize(threads, given.length ? length_of(*given.length) : plain_length);
  }
  // A shell stops its script only if the program dies of the signal.
  if (const int signal = screen::ending_signal(); signal != 0) {
    std::cout.flush();
    std::raise(signal);
  }
  return EXIT_SUCCESS;
}

}  // namespace

command describe() {
  const auto given = std::make_shared<arguments>();
  return {"watch",
          "Show work stealing live, on a job whose parts differ widely in cost",
          {
              {"--threads", &given->threads, "N",
               "Workers, up to 32 (default: the size that filch info gives)"},
              {"--seconds", &given->length, "S",
               "About how long the job lasts (default: 10, or 1 with no terminal)"},
          },
          [given] { return run(*given); }};
}

}  // namespace cli::watch
