#include "scan/command.hpp"

#include <atomic>
#include <chrono>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <filch/pool.hpp>
#include <iostream>
#include <memory>

#include "common/progress_bar.hpp"
#include "common/text.hpp"
#include "common/typed.hpp"
#include "scan/output.hpp"
#include "scan/scan.hpp"

namespace cli::scan {
namespace {

constexpr std::uint64_t max_top = 1'000'000'000;

struct arguments {
  request asked;
  std::optional<std::string> threads;
  std::optional<std::string> top;
  bool portable = false;
  bool json = false;
};

request interpret(const arguments& given) {
  request asked = given.asked;
  if (asked.roots.empty()) asked.roots = {"."};
  if (const auto& text = given.threads) {
    asked.threads = typed{"--threads", *text}.whole_number(*text, "the number of threads", 1,
                                                           filch::max_pool_size);
  }
  if (const auto& text = given.top) {
    asked.top = typed{"--top", *text}.whole_number(*text, "the length of a ranking", 1, max_top);
  }
  if (given.portable) asked.listing = back_end::portable;
  return asked;
}

std::atomic<bool> interrupted{false};

/// While it lives, Ctrl-C only sets `interrupted`.
class interrupt_guard {
 public:
  interrupt_guard() {
    ::sigaction(SIGINT, nullptr, &previous_);
    if (previous_.sa_handler == SIG_IGN) return;  // A job in the background stays deaf.
    struct sigaction note{};
    note.sa_handler = [](int) { interrupted.store(true, std::memory_order_relaxed); };
    // No SA_RESTART: a call that hangs on a dead mount must end, and ThreadSanitizer runs the
    // handler only once the thread is back from its call.
    ::sigaction(SIGINT, &note, nullptr);
  }
  ~interrupt_guard() { ::sigaction(SIGINT, &previous_, nullptr); }
  interrupt_guard(const interrupt_guard&) = delete;
  interrupt_guard& operator=(const interrupt_guard&) = delete;

 private:
  struct sigaction previous_{};
};

result scan_in_view(request asked) {
  alignas(128) std::atomic<std::uint64_t> entries{0};
  asked.progress = &entries;
  asked.stop = &interrupted;
  const status_line line{[&](seconds elapsed) {
    return progress_text(entries.load(std::memory_order_relaxed), elapsed);
  }};
  return scan(asked);
}

int run(const arguments& given) {
  const request asked = interpret(given);
  // So that `?` matches a character, as in the shell.
  if (!asked.excluded.empty()) std::setlocale(LC_CTYPE, "");

  std::optional<interrupt_guard> guard{std::in_place};
  const auto start = std::chrono::steady_clock::now();
  const result found = scan_in_view(asked);
  const seconds elapsed = std::chrono::steady_clock::now() - start;
  // One Ctrl-C may arrive twice, from a wrapper as well, and must not cut off the partial totals.
  if (interrupted) {
    std::signal(SIGINT, SIG_IGN);
  } else {
    guard.reset();
  }

  for (const failure& each : found.failures) {
    std::cerr << "filch: cannot read " + printable(in_quotes(each.path)) + ": " +
                     each.cause.message() + '\n';
  }
  std::cout << (given.json ? as_json : as_text)(asked, found, elapsed) << std::flush;
  if (found.partial && given.json) std::cerr << "filch: interrupted: the totals are partial\n";

  guard.reset();
  if (interrupted) std::raise(SIGINT);  // Only that tells a shell to leave its loop too.
  return found.failures.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace

command describe() {
  const auto given = std::make_shared<arguments>();
  request& asked = given->asked;
  return {
      "scan",
      "Count and size directory trees, as find and du do, in parallel",
      {
          {"paths", &asked.roots, "PATH...", "What to scan (default: the current directory)"},
          {"--top", &given->top, "N", "List the N largest directories and the N largest files"},
          {"--by-extension", &asked.by_extension, "", "List the totals for each extension"},
          {"--apparent-size", &asked.by_apparent_size, "",
           "Order those lists by apparent size, not by size on disk"},
          {"--exclude", &asked.excluded, "GLOB",
           "Skip names that match, or paths if it has a slash; may be repeated"},
          {"-x,--one-file-system", &asked.one_file_system, "", "Do not enter other file systems"},
          {.names = "--count-only",
           .into = &asked.count_only,
           .value_name = "",
           .help = "Count entries without sizing them, which is faster",
           .excludes = {"--top", "--apparent-size"}},
          {"--threads", &given->threads, "N",
           "Threads to use (default: all that this process may); more help on cold disks"},
          {"--portable", &given->portable, "", "List directories as on systems other than Linux"},
          {"--json", &given->json, "", "Print one JSON object"},
      },
      [given] { return run(*given); }};
}

}  // namespace cli::scan
