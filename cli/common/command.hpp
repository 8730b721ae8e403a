// A subcommand, described as plain data. CLI11 is slow to compile, so only program.cpp includes it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace cli {

/// A flag, an option or a positional argument. Values stay text, for common/typed.hpp to judge.
struct parameter {
  /// "-o,--output", or a name with no dash for a positional argument.
  std::string names;
  /// Where it goes: a flag, one value (if repeated, the last counts), or every value given.
  std::variant<bool*, std::optional<std::string>*, std::vector<std::string>*> into;
  /// What --help calls the value, such as "FILE". Empty for a flag.
  std::string value_name;
  std::string help;
  bool required = false;
  /// How many words one option's value may span, as in `--size 640 x 480`. Blanks join them.
  int most_words = 1;
  /// Earlier parameters that cannot be given with this one, each by one of its names.
  std::vector<std::string> excludes{};
};

struct command {
  std::string name;
  std::string summary;
  std::vector<parameter> parameters;
  /// Does the job and returns the exit status. It owns what the parameters point to.
  std::function<int()> run;
  /// Ends the help: examples, for instance.
  std::string footer{};
  /// Whether all words from the first positional argument on are positional, as after `--`.
  bool flags_come_first = false;
};

}  // namespace cli
