#include "common/exec.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <system_error>

#include "common/text.hpp"

namespace cli {

namespace fs = std::filesystem;

bool is_executable(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && ::access(file.c_str(), X_OK) == 0;
}

std::optional<fs::path> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* const path = std::getenv("PATH");
  std::istringstream folders{std::string{path != nullptr ? path : "/bin:/usr/bin"} + ':'};
  for (std::string folder; std::getline(folders, folder, ':');) {
    fs::path file = fs::path{folder} / name;
    if (is_executable(file)) return file;
  }
  return std::nullopt;
}

fs::path own_program() {
  std::error_code ignored;
  return fs::canonical("/proc/self/exe", ignored);
}

fs::path find_own_file(const std::string& name, const char* built, const char* installed,
                       const std::string& started_as) {
  std::error_code ignored;
  fs::path program = own_program();
  if (program.empty()) program = fs::canonical(find_program(started_as).value_or(""), ignored);
  if (program.empty()) {
    throw std::runtime_error{"cannot find " + name + ", because filch cannot find its own file"};
  }
  const fs::path own_folder = program.parent_path();
  for (const char* folder : {built, installed}) {
    const fs::path file = own_folder / folder / name;
    if (fs::exists(file, ignored)) return fs::canonical(file);
  }
  throw std::runtime_error{"cannot find " + name + " in " +
                           in_quotes((own_folder / installed).lexically_normal().string()) +
                           ": it is part of filch, so install or copy the whole prefix"};
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1, nullptr);
  std::transform(words.begin(), words.end(), pointers.begin(),
                 [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  return pointers;
}

std::string cannot_run(const std::string& program, int error) {
  std::string message =
      "cannot run " + in_quotes(program) + ": " + std::generic_category().message(error);
  if (error == ENOENT && program.find_first_of(" =|;<>") != std::string::npos) {
    message += " (there is no shell: give each word apart, or use sh -c '...')";
  } else if (error == ENOENT && program.find('/') == std::string::npos &&
             ::access(program.c_str(), X_OK) == 0) {
    message += " (it is not on PATH: try ./" + program + ")";
  }
  return message;
}

}  // namespace cli
