#include "common/program.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "common/standard_output.hpp"
#include "common/text.hpp"
#include "common/usage_error.hpp"

namespace {

constexpr int exit_usage = 2;

int fail(int status, std::string_view message) {
  std::cerr << "filch: " << cli::printable(message) << '\n';
  return status;
}

/// CLI11 would take the flag in `--html --json` for the name of a file.
void refuse_flags_as_values(const cli::parameter& given, const CLI::results_t& words) {
  if (!given.names.starts_with('-')) return;
  for (const std::string& word : words) {
    if (!word.starts_with("--")) continue;
    throw cli::usage_error{given.names + " needs its " + given.value_name + " before " +
                           cli::in_quotes(word)};
  }
}

CLI::Option* add(CLI::App& app, const cli::parameter& given, bool* into) {
  return app.add_flag(given.names, *into, given.help);
}

CLI::Option* add(CLI::App& app, const cli::parameter& given, std::optional<std::string>* into) {
  const auto keep = [into, &given](const CLI::results_t& words) {
    refuse_flags_as_values(given, words);
    *into = CLI::detail::join(words, " ");
    return true;
  };
  CLI::Option* const option = app.add_option(given.names, keep, given.help);
  if (given.most_words > 1) option->expected(1, given.most_words)->allow_extra_args();
  return option->trigger_on_parse(!option->get_positional());
}

CLI::Option* add(CLI::App& app, const cli::parameter& given, std::vector<std::string>* into) {
  const auto keep = [into, &given](const CLI::results_t& words) {
    refuse_flags_as_values(given, words);
    *into = words;
    return true;
  };
  // No extra arguments: with them, CLI11 reads a word such as "[a,b]" as a list.
  CLI::Option* const option = app.add_option(given.names, keep, given.help)->take_all();
  constexpr int any_number = CLI::detail::expected_max_vector_size;
  return option->get_positional() ? option->expected(any_number, any_number) : option;
}

void add(CLI::App& program, const cli::command& command) {
  CLI::App& app = *program.add_subcommand(command.name, command.summary)->footer(command.footer);
  app.positionals_at_end(command.flags_come_first);
  for (const cli::parameter& given : command.parameters) {
    CLI::Option* const option =
        std::visit([&](auto* into) { return add(app, given, into); }, given.into);
    option->option_text(given.value_name)->type_name(given.value_name)->required(given.required);
    for (const std::string& other : given.excludes) option->excludes(app.get_option(other));
  }
}

/// A word that was not understood comes first, since what else is wrong often follows from it.
std::string cause_of(const CLI::ParseError& error, const CLI::App& app) {
  for (const std::string& word : app.remaining(true)) {
    if (word == "--") continue;
    return (word.starts_with('-') ? "unknown flag " : "unexpected argument ") +
           cli::in_quotes(word);
  }
  return error.what();
}

[[noreturn]] void refuse_command(std::string_view name, const std::vector<cli::command>& commands) {
  throw cli::usage_error{"unknown command " + cli::in_quotes(name) + ": expected one of " +
                         CLI::detail::join(
                             commands, [](const cli::command& each) { return each.name; }, ", ") +
                         " (see filch --help)"};
}

int dispatch(std::vector<cli::command> commands, int argc, char** argv) {
  // Setting up the flags of every command would be a tenth of a small scan's time.
  std::string help = "filch --help";
  if (argc > 1 && argv[1][0] != '-') {
    const std::string name = argv[1];
    const auto named = std::ranges::find(commands, name, &cli::command::name);
    if (named == commands.end()) refuse_command(name, commands);
    commands = {*named};
    help = "filch " + name + " --help";
  }

  CLI::App app{"Programs that run on filch, a work-stealing scheduler for C++20.", "filch"};
  app.set_version_flag("--version", "filch " FILCH_CLI_VERSION);
  app.require_subcommand(0, 1);
  for (const cli::command& command : commands) add(app, command);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);  // --help or --version
  } catch (const CLI::ParseError& error) {
    return fail(exit_usage, cause_of(error, app) + " (see " + help + ")");
  }
  for (const cli::command& command : commands) {
    if (app.got_subcommand(command.name)) return command.run();
  }
  std::cerr << app.help();
  return exit_usage;
}

}  // namespace

int cli::run_program(std::vector<command> commands, int argc, char** argv) {
  try {
    cli::standard_output output;
    const int status = dispatch(std::move(commands), argc, argv);
    output.finish();
    return status;
  } catch (const cli::usage_error& error) {
    return fail(exit_usage, error.what());
  } catch (const std::bad_alloc&) {
    return fail(EXIT_FAILURE, "out of memory");
  } catch (const std::exception& error) {
    return fail(EXIT_FAILURE, error.what());
  }
}
