// The `filch` program: picks a subcommand, and turns a failure into a message and an exit status.

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <new>
#include <string>
#include <string_view>

#include "common/text.hpp"
#include "common/usage_error.hpp"
#include "mandelbrot/command.hpp"
#if __has_include("scan/command.hpp")
#include "scan/command.hpp"
#endif
#if __has_include("report/command.hpp")
#include "report/command.hpp"
#endif
#if __has_include("sweep/command.hpp")
#include "sweep/command.hpp"
#endif
#if __has_include("watch/command.hpp")
#include "watch/command.hpp"
#endif
#if __has_include("info/command.hpp")
#include "info/command.hpp"
#endif

namespace {

constexpr int exit_usage = 2;

int fail(int status, std::string_view message) {
  std::cerr << "filch: " << cli::printable(message) << '\n';
  return status;
}

int dispatch(int argc, char** argv) {
  CLI::App app{"Programs that run on filch, a work-stealing scheduler for C++20.", "filch"};
  app.set_version_flag("--version", "filch " FILCH_CLI_VERSION);
  app.require_subcommand(0, 1);
  cli::mandelbrot::add_command(app);
#if __has_include("scan/command.hpp")
  cli::scan::add_command(app);
#endif
#if __has_include("report/command.hpp")
  cli::report::add_command(app);
#endif
#if __has_include("sweep/command.hpp")
  cli::sweep::add_command(app);
#endif
#if __has_include("watch/command.hpp")
  cli::watch::add_command(app);
#endif
#if __has_include("info/command.hpp")
  cli::info::add_command(app);
#endif

  try {
    app.parse(argc, argv);  // Runs the subcommand too.
  } catch (const CLI::Success& request) {
    return app.exit(request);  // --help or --version
  } catch (const CLI::ParseError& error) {
    return fail(exit_usage, std::string{error.what()} + " (see --help)");
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return exit_usage;
  }
  return EXIT_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const int status = dispatch(argc, argv);
    return std::cout.flush() ? status : fail(EXIT_FAILURE, "cannot write to standard output");
  } catch (const cli::usage_error& error) {
    return fail(exit_usage, error.what());
  } catch (const std::bad_alloc&) {
    return fail(EXIT_FAILURE, "out of memory");
  } catch (const std::exception& error) {
    return fail(EXIT_FAILURE, error.what());
  }
}
