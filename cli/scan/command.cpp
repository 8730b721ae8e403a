#include "scan/command.hpp"

#include <atomic>
#include <chrono>
#include <clocale>
#include <cstdlib>
#include <filch/pool.hpp>
#include <iostream>
#include <memory>

#include "common/interrupt.hpp"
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
  std::optional<std::string> depth;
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
  if (const auto& text = given.depth) {
    asked.depth = typed{"--depth", *text}.whole_number(*text, "the number of levels", 0, max_top);
  } else if (asked.roots.size() > 1 && !asked.count_only) {
    asked.depth = 0;
  }
  if (given.portable) asked.listing = back_end::portable;
  return asked;
}

result scan_in_view(request asked, const std::atomic<bool>& interrupted) {
  alignas(128) std::atomic<std::uint64_t> entries{0};
  asked.progress = &entries;
  asked.stop = &interrupted;
  const status_line line{[&](seconds elapsed) {
    return progress_text(entries.load(std::memory_order_relaxed), elapsed);
  }};
  return scan(asked);
}

void print(const request& asked, const result& found, seconds elapsed, bool json) {
  for (const failure& each : found.failures) {
    std::cerr << "filch: cannot read " + printable(in_quotes(each.path)) + ": " +
                     each.cause.message() + '\n';
  }
  for (const loop& each : found.loops) {
    std::cerr << "filch: skipped a file system loop: " + printable(in_quotes(each.path)) +
                     " is the same directory as " + printable(in_quotes(each.ancestor)) + '\n';
  }
  std::cout << (json ? as_json : as_text)(asked, found, elapsed);
  if (found.partial && json) std::cerr << "filch: interrupted: the totals are partial\n";
}

int run(const arguments& given) {
  const request asked = interpret(given);
  // So that `?` matches a character, as in the shell.
  if (!asked.excluded.empty()) std::setlocale(LC_CTYPE, "");

  result found;
  seconds elapsed{};
  work_then_print(
      [&](const std::atomic<bool>& interrupted) {
        const auto start = std::chrono::steady_clock::now();
        found = scan_in_view(asked, interrupted);
        elapsed = std::chrono::steady_clock::now() - start;
      },
      [&] { print(asked, found, elapsed, given.json); });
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
          {"-d,--depth", &given->depth, "N",
           "Show a tree by size, down to N levels below each path"},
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
           .excludes = {"--top", "--depth", "--apparent-size"}},
          {"--threads", &given->threads, "N",
           "Threads to use (default: one for each core, and more while the disk is slow)"},
          {"--portable", &given->portable, "", "List directories as on systems other than Linux"},
          {"--json", &given->json, "", "Print one JSON object"},
      },
      [given] { return run(*given); }};
}

}  // namespace cli::scan
