// Reads the value of an OMP_* variable, in which case does not matter and blanks may stand
// anywhere.
#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace filch::openmp {

class scanner {
 public:
  explicit scanner(std::string_view text) noexcept : rest_(text) {}

  [[nodiscard]] bool at_end() noexcept { return skip_blanks(), rest_.empty(); }

  // Each of these moves on only if it finds what it is asked for.

  bool take(std::string_view word) noexcept {
    skip_blanks();
    const auto same = [](unsigned char a, unsigned char b) {
      return std::tolower(a) == std::tolower(b);
    };
    if (!std::ranges::equal(rest_.substr(0, word.size()), word, same)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  // The position of the word among `words`.
  [[nodiscard]] std::optional<std::size_t> one_of(
      std::span<const std::string_view> words) noexcept {
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (take(words[i])) return i;
    }
    return std::nullopt;
  }

  template <class T>
  [[nodiscard]] std::optional<T> number(T least, T most) noexcept {
    take("+");
    T value{};
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{} || value < least || value > most) return std::nullopt;
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    return value;
  }

 private:
  void skip_blanks() noexcept {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  std::string_view rest_;
};

}  // namespace filch::openmp
