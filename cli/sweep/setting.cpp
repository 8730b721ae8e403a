#include "sweep/setting.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "common/exec.hpp"

namespace cli::sweep {
namespace {

// A Rayon or OpenMP program that is built on filch names filch's variable too, so that comes last.
constexpr auto signs = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"RAYON_NUM_THREADS", thread_variables[0]},
    {"OMP_NUM_THREADS", thread_variables[1]},
    {"GOMP_parallel", thread_variables[1]},
    {"__kmpc_fork_call", thread_variables[1]},
    {"FILCH_THREADS", thread_variables[2]},
    {"libfilch.so", thread_variables[2]},
});

/// The index of the first sign that it has, or their number.
std::size_t first_sign_in(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::find_if(signs,
                           [&](const auto& each) { return text.find(each.first) != text.npos; }) -
      signs.begin());
}

std::size_t first_sign_in_file(const std::filesystem::path& path) {
  constexpr std::size_t block = 1 << 20, overlap = 32;
  std::size_t first = signs.size();
  std::ifstream file{path, std::ios::binary};
  for (std::string text(overlap + block, '\0'); file;) {
    file.read(text.data() + overlap, block);
    first = std::min(
        first, first_sign_in({text.data(), overlap + static_cast<std::size_t>(file.gcount())}));
    std::memcpy(text.data(), text.data() + block, overlap);
  }
  return first;
}

}  // namespace

std::string variable_read_by(const std::vector<std::string>& words) {
  std::size_t first = signs.size();
  for (const std::string& word : words) {
    first = std::min(first, first_sign_in(word));
    const auto program = find_program(word);
    std::error_code ignored;
    // filch itself names all three, and reads one.
    if (!program || !is_executable(*program)) continue;
    const bool is_filch = std::filesystem::equivalent(*program, own_program(), ignored);
    first = std::min(first, is_filch ? signs.size() - 1 : first_sign_in_file(*program));
  }
  return first < signs.size() ? std::string{signs[first].second} : "";
}

}  // namespace cli::sweep
