#include "report/command.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "common/text.hpp"
#include "common/typed.hpp"
#include "report/analyse.hpp"
#include "report/html.hpp"
#include "report/json_report.hpp"
#include "report/read_trace.hpp"
#include "report/text_report.hpp"

namespace cli::report {
namespace {

/// `--html` is easily taken for a flag with no value, and the word after it for a trace.
void check_page_name(const std::string& name, const std::string& trace) {
  const typed page{"--html", name};
  if (name.empty() || name == "-") page.refuse("expected the name of a file");
  if (std::error_code absent;
      std::filesystem::equivalent(name, trace == "-" ? "/dev/stdin" : trace, absent)) {
    page.refuse("that would overwrite the trace");
  }
  if (normalized(name).ends_with(".json")) page.refuse("expected a name for the page, not a trace");
}

}  // namespace

request::request(const flags& given, const std::vector<std::string>& traces) {
  if (const auto& text = given.cores) {
    cores_ = static_cast<unsigned>(
        typed{"--cores", *text}.whole_number(*text, "the number of cores", 2, 4096));
  }
  if (!given.html) return;
  for (const std::string& each : traces) check_page_name(*given.html, each);
  page_.emplace(*given.html);
}

analysis request::analyse(const std::vector<std::string>& traces, const std::string& program) {
  const auto read = [&](const std::string& path) {
    trace found =
        read_trace(path == "-" ? "/dev/stdin" : path, page_ ? timeline::keep : timeline::skip);
    if (!program.empty()) found.program = program;
    return found;
  };
  trace first = read(traces.front());
  std::optional<trace> second;
  if (traces.size() > 1) second = read(traces.back());
  analysis found = report::analyse(std::move(first), std::move(second), cores_);
  if (page_) page_->write([&](std::FILE* stream) { write_html(stream, found); });
  return found;
}

std::string request::as_text(const analysis& found) const {
  return text_report(found) + (page_ ? "\nWrote " + printable(page_->name()) + '\n' : "");
}

command describe() {
  struct arguments : flags {
    std::optional<std::string> trace, other;
    bool json = false;
  };
  const auto given = std::make_shared<arguments>();
  return {
      "report",
      "Say why a program does not scale, and predict its speed on more cores",
      {
          {"TRACE", &given->trace, "FILE", "The trace to read, or - for standard input", true},
          {"OTHER", &given->other, "FILE",
           "A trace of the same program with another number of threads, to compare"},
          {"--json", &given->json, "", "Print JSON instead of text"},
          {"--html", &given->html, "FILE", "Also write a page with a timeline"},
          {"--cores", &given->cores, "N", "Look for faults on N cores (default: as in the run)"},
      },
      [given] {
        std::vector<std::string> traces{*given->trace};
        if (given->other) traces.push_back(*given->other);
        request wanted{*given, traces};
        const analysis found = wanted.analyse(traces);
        std::cout << (given->json ? json_text(json_report(found)) + '\n' : wanted.as_text(found));
        return EXIT_SUCCESS;
      },
      "Examples:\n  filch run --trace run.json -- ./program\n  filch report run.json --html "
      "run.html\n  filch report one-thread.json many-threads.json"};
}

}  // namespace cli::report
