#include "common/typed.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "common/text.hpp"
#include "common/usage_error.hpp"

namespace cli {

std::string trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return std::string{text.substr(first, text.find_last_not_of(blanks) - first + 1)};
}

std::string normalized(std::string_view text) {
  constexpr std::string_view times = "\u00d7";
  constexpr std::string_view minus = "\u2212";
  std::string plain;
  while (!text.empty()) {
    if (text.starts_with(times)) {
      plain += 'x';
      text.remove_prefix(times.size());
    } else if (text.starts_with(minus)) {
      plain += '-';
      text.remove_prefix(minus.size());
    } else {
      plain += static_cast<char>(std::tolower(static_cast<unsigned char>(text.front())));
      text.remove_prefix(1);
    }
  }
  return trimmed(plain);
}

std::vector<std::string> fields(std::string_view text, char separator) {
  const std::string plain = normalized(text);
  std::vector<std::string> parts;
  for (std::size_t begin = 0; begin <= plain.size();) {
    const std::size_t end = std::min(plain.find(separator, begin), plain.size());
    parts.push_back(trimmed(std::string_view{plain}.substr(begin, end - begin)));
    begin = end + 1;
  }
  return parts;
}

void typed::refuse(const std::string& cause) const {
  throw usage_error{std::string{flag} + " " + in_quotes(text) + ": " + cause};
}

std::uint64_t typed::whole_number(std::string_view digits, const std::string& what,
                                  std::uint64_t least, std::uint64_t most) const {
  const std::string plain = trimmed(digits);
  std::uint64_t value = 0;
  const char* const begin = plain.data() + (plain.starts_with('+') ? 1 : 0);
  const char* const end = plain.data() + plain.size();
  const auto [stop, error] = std::from_chars(begin, end, value);
  if (error != std::errc{} || stop != end || value < least || value > most) {
    refuse(what + " must be a whole number from " + std::to_string(least) + " to " +
           std::to_string(most));
  }
  return value;
}

double typed::finite_number(std::string_view digits) const {
  const std::string plain = normalized(digits);
  char* stop = nullptr;
  const double value = std::strtod(plain.c_str(), &stop);
  if (plain.empty() || *stop != '\0') refuse(in_quotes(plain) + " is not a number");
  if (!std::isfinite(value)) refuse(in_quotes(plain) + " is not a finite number");
  return value;
}

}  // namespace cli
