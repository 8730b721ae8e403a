#include "report/command.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <system_error>

#include "common/output_file.hpp"
#include "common/text.hpp"
#include "common/typed.hpp"
#include "report/analyse.hpp"
#include "report/html.hpp"
#include "report/json_report.hpp"
#include "report/read_trace.hpp"
#include "report/text_report.hpp"

namespace cli::report {
namespace {

struct arguments {
  std::optional<std::string> trace;
  bool json = false;
  std::optional<std::string> html;
  std::optional<std::string> cores;
};

/// `--html` is easily taken for a flag with no value, and the word after it for a trace.
void check_page_name(const std::string& name, const std::string& trace) {
  const typed page{"--html", name};
  if (name.empty() || name == "-") page.refuse("expected the name of a file");
  if (std::error_code absent; std::filesystem::equivalent(name, trace, absent)) {
    page.refuse("that would overwrite the trace");
  }
  if (normalized(name).ends_with(".json")) page.refuse("expected a name for the page, not a trace");
}

void run(const arguments& given) {
  const std::string path = *given.trace == "-" ? "/dev/stdin" : *given.trace;
  std::optional<unsigned> cores;
  if (const auto& text = given.cores) {
    cores = static_cast<unsigned>(
        typed{"--cores", *text}.whole_number(*text, "the number of cores", 2, 4096));
  }
  std::optional<output_file> page;
  if (given.html) {
    check_page_name(*given.html, path);
    page.emplace(*given.html);
  }
  const analysis found = analyse(read_trace(path, page ? timeline::keep : timeline::skip), cores);
  if (page) page->write([&](std::FILE* stream) { write_html(stream, found); });

  std::cout << (given.json ? json_report(found) : text_report(found));
  if (page && !given.json) std::cout << "\nWrote " << printable(page->name()) << '\n';
}

}  // namespace

command describe() {
  const auto given = std::make_shared<arguments>();
  return {
      "report",
      "Say why a program does not scale, and predict its speed on more cores",
      {
          {"TRACE", &given->trace, "FILE", "The trace to read, or - for standard input", true},
          {"--json", &given->json, "", "Print JSON instead of text"},
          {"--html", &given->html, "FILE", "Also write a page with a timeline"},
          {"--cores", &given->cores, "N", "Look for faults on N cores (default: as in the run)"},
      },
      [given] {
        run(*given);
        return EXIT_SUCCESS;
      },
      "Example:\n  FILCH_TRACE=run.json ./program\n  filch report run.json --html run.html"};
}

}  // namespace cli::report
