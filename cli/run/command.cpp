// `filch run` sets up the environment and becomes the command. So the command's arguments, streams,
// signals and exit status need no passing on.
#include "run/command.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filch/pool.hpp>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <system_error>

#include "common/exec.hpp"
#include "common/output_file.hpp"
#include "common/text.hpp"
#include "common/typed.hpp"
#include "common/usage_error.hpp"
#include "run/program.hpp"

namespace cli::run {
namespace {

namespace fs = std::filesystem;

// As a shell has them.
constexpr int exit_cannot_run = 126, exit_not_found = 127;

struct arguments {
  std::vector<std::string> words;
  std::optional<std::string> threads;
  std::optional<std::string> trace;
};

void tell(const std::string& message) { std::cerr << "filch: " + printable(message) + '\n'; }

void set(const char* name, const std::string& value) { ::setenv(name, value.c_str(), 1); }

void append_to(const char* name, const std::string& value) {
  const char* const before = std::getenv(name);
  set(name, before != nullptr && *before != '\0' ? before + (':' + value) : value);
}

fs::path find_library(const std::string& name) {
  return find_own_file(name, FILCH_RUNTIME_BUILT, FILCH_RUNTIME_INSTALLED);
}

// The loader splits LD_PRELOAD at blanks, and its search path only at colons and semicolons.
void preload(const fs::path& runtime) {
  const std::string whole = runtime.string();
  if (whole.find_first_of(": ") == std::string::npos) return append_to("LD_PRELOAD", whole);
  if (whole.find_first_of(":;") != std::string::npos) {
    throw std::runtime_error{"the loader cannot take " + in_quotes(whole) +
                             ": move filch to a folder with no colon or semicolon in its path"};
  }
  append_to("LD_LIBRARY_PATH", runtime.parent_path().string());
  append_to("LD_PRELOAD", runtime.filename().string());
}

// The first process of the job to remove this file gives its trace the name that was asked for.
fs::path offer_claim() {
  const std::string id = '.' + std::to_string(::getpid());
  std::error_code is_absent;
  const fs::path folder = fs::temp_directory_path(is_absent);
  std::string name = (fs::absolute(is_absent ? "/tmp" : folder) / "filch-XXXXXX").string() + id;
  const int file = ::mkstemps(name.data(), static_cast<int>(id.size()));
  if (file < 0)
    throw std::system_error{errno, std::generic_category(), "cannot make " + in_quotes(name)};
  ::close(file);
  set("FILCH_TRACE_CLAIM", name);
  return name;
}

std::optional<std::string> why_not_on_filch(const fs::path& program, const linkage& linked) {
  if (linked.is_static) return "is linked statically";
  if (linked.is_foreign) return "is built for another word size";
  if (linked.needs("libomp.") || linked.needs("libomp-") || linked.needs("libiomp")) {
    return "is built for LLVM's OpenMP runtime";
  }
  struct stat status{};
  if (::stat(program.c_str(), &status) == 0 &&
      (((status.st_mode & S_ISUID) != 0 && status.st_uid != ::getuid()) ||
       ((status.st_mode & S_ISGID) != 0 && status.st_gid != ::getgid()))) {
    return "runs as another user or group";
  }
  return std::nullopt;
}

int run(const arguments& given) {
  if (given.words.empty()) throw usage_error{"no command to run: try filch run -- ./program"};
  if (given.threads) {
    const std::string threads = std::to_string(typed{"--threads", *given.threads}.whole_number(
        *given.threads, "the number", 1, filch::max_pool_size));
    set("FILCH_THREADS", threads);
    set("OMP_NUM_THREADS", threads);
  }
  // The command may change its folder.
  if (given.trace) set("FILCH_TRACE", fs::absolute(output_file{*given.trace}.name()).string());

  const std::string& name = given.words.front();
  const fs::path program = find_program(name).value_or("");
  const linkage linked = linkage_of(program);
  if (const auto cause = why_not_on_filch(program, linked)) {
    tell(in_quotes(name) + ' ' + *cause + ", so it runs without filch");
  }
  if (!linked.is_foreign) {  // even if only for its children
    preload(find_library(FILCH_RUNTIME_NAME));
    if (given.trace) preload(find_library(FILCH_WATCH_NAME));
  }
  const fs::path claim = given.trace ? offer_claim() : fs::path{};
  // AddressSanitizer refuses to come second, lest another library replace `malloc`. Ours does not.
  if (linked.needs("libasan.")) append_to("ASAN_OPTIONS", "verify_asan_link_order=0");

  ::execvp(name.c_str(), pointers_to(given.words).data());
  const int error = errno;
  if (given.trace) fs::remove(claim);
  tell(cannot_run(name, error));
  return error == ENOENT ? exit_not_found : exit_cannot_run;
}

}  // namespace

command describe() {
  const auto given = std::make_shared<arguments>();
  return {
      .name = "run",
      .summary = "Run any program with filch as its OpenMP runtime",
      .parameters =
          {
              {"COMMAND", &given->words, "...", "The program and its arguments, after --"},
              {"--threads", &given->threads, "N",
               "Threads in a team (default: OMP_NUM_THREADS, or what the process may use)"},
              {"--trace", &given->trace, "FILE", "Record the run and its locks, for filch report"},
          },
      .run = [given] { return run(*given); },
      .footer = "Example: filch run -- python3 train.py",
      .flags_come_first = true};
}

}  // namespace cli::run
