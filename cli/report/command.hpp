#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/command.hpp"
#include "common/output_file.hpp"
#include "report/analysis.hpp"

namespace cli::report {

struct flags {
  std::optional<std::string> html;
  std::optional<std::string> cores;
};

/// A report that has been asked for. Making one checks the flags, before any long work.
class request {
 public:
  request(const flags& given, const std::vector<std::string>& traces);

  /// Reads one trace or two, and writes the page. A `program` replaces the name that they give.
  analysis analyse(const std::vector<std::string>& traces, const std::string& program = "");

  std::string as_text(const analysis& found) const;

 private:
  std::optional<unsigned> cores_;
  std::optional<output_file> page_;
};

/// The `report` subcommand and its flags.
command describe();

}  // namespace cli::report
