#include "sweep/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <system_error>

#include "common/exec.hpp"
#include "sweep/setting.hpp"

extern "C" char** environ;

namespace cli::sweep {
namespace {

constexpr off_t most_error_bytes = 2000;

void check(int error, const char* action) {
  if (error != 0) throw std::system_error{error, std::generic_category(), action};
}

mode_t input_type() {
  struct stat status{};
  return ::fstat(STDIN_FILENO, &status) == 0 ? status.st_mode : 0;
}

/// What the child's standard streams are.
class redirections {
 public:
  redirections() { check(::posix_spawn_file_actions_init(&actions_), action); }
  ~redirections() { ::posix_spawn_file_actions_destroy(&actions_); }
  redirections(const redirections&) = delete;
  redirections& operator=(const redirections&) = delete;

  void silence(int stream) {
    check(::posix_spawn_file_actions_addopen(&actions_, stream, "/dev/null", O_RDWR, 0), action);
  }
  void send(int stream, int to) {
    check(::posix_spawn_file_actions_adddup2(&actions_, to, stream), action);
  }
  const posix_spawn_file_actions_t* get() const { return &actions_; }

 private:
  static constexpr const char* action = "cannot redirect the command";
  posix_spawn_file_actions_t actions_{};
};

/// Keeps what the child says on standard error. Unlike a pipe, a file never makes it wait.
class error_log {
 public:
  error_log() : file_{std::tmpfile()} { check(file_ ? 0 : errno, "cannot make a temporary file"); }

  int descriptor() const { return ::fileno(file_.get()); }

  std::string last_lines() const {
    const off_t size = ::lseek(descriptor(), 0, SEEK_END);
    const off_t from = std::max<off_t>(0, size - most_error_bytes);
    std::string text(most_error_bytes, '\0');
    const ssize_t length = ::pread(descriptor(), text.data(), text.size(), from);
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(length, 0)));
    std::istringstream lines{from > 0 ? "..." + text : text};
    std::string shown;
    for (std::string line; std::getline(lines, line);) shown += "| " + printable(line) + '\n';
    return shown;
  }

 private:
  struct closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::unique_ptr<std::FILE, closer> file_;
};

std::vector<std::string> environment_with(std::size_t threads) {
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (std::ranges::count(thread_variables, text.substr(0, text.find('='))) == 0)
      all.emplace_back(text);
  }
  for (const std::string_view name : thread_variables)
    all.push_back(std::string{name} + '=' + std::to_string(threads));
  return all;
}

std::string ending(int status) {
  if (WIFEXITED(status)) return "exited with status " + std::to_string(WEXITSTATUS(status));
  const int signal = WTERMSIG(status);
  return "was ended by signal " + std::to_string(signal) + " (" + ::strsignal(signal) + ")";
}

seconds length_of(timeval time) {
  return std::chrono::seconds{time.tv_sec} + std::chrono::microseconds{time.tv_usec};
}

}  // namespace

sample run_once(const std::vector<std::string>& words, std::size_t threads, bool show_output) {
  const bool input_is_file = S_ISREG(input_type());
  const off_t input_start = input_is_file ? ::lseek(STDIN_FILENO, 0, SEEK_CUR) : 0;
  const error_log errors;
  redirections streams;
  if (show_output) {
    streams.send(STDOUT_FILENO, STDERR_FILENO);
  } else {
    streams.send(STDERR_FILENO, errors.descriptor());
    streams.silence(STDOUT_FILENO);
  }
  if (!input_is_file) streams.silence(STDIN_FILENO);

  const std::vector<std::string> environment = environment_with(threads);
  const std::vector<char*> argv = pointers_to(words);
  const std::vector<char*> envp = pointers_to(environment);
  std::signal(SIGCHLD, SIG_DFL);  // If our parent ignored it, no status would be kept for us.

  const auto start = std::chrono::steady_clock::now();
  pid_t child = 0;
  const int error =
      ::posix_spawnp(&child, argv[0], streams.get(), nullptr, argv.data(), envp.data());
  if (error != 0) throw std::runtime_error{cannot_run(words.front(), error)};
  int status = 0;
  rusage usage{};
  while (::wait4(child, &status, 0, &usage) < 0) {
    if (errno != EINTR) check(errno, "cannot wait for the command");
  }
  const seconds wall = std::chrono::steady_clock::now() - start;

  if (input_is_file) ::lseek(STDIN_FILENO, input_start, SEEK_SET);
  if (status != 0) {
    throw run_failure{in_quotes(words.front()) + " " + ending(status) +
                          " at FILCH_THREADS=" + std::to_string(threads),
                      errors.last_lines()};
  }
  return {wall, length_of(usage.ru_utime) + length_of(usage.ru_stime), usage.ru_nivcsw};
}

bool input_was_ignored() {
  int waiting = 0;
  return S_ISFIFO(input_type()) && ::ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting > 0;
}

}  // namespace cli::sweep
