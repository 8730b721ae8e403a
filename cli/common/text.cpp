#include "common/text.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <iomanip>
#include <sstream>

namespace cli {
namespace {

bool is_harmless(char32_t c) {
  const bool control = c < 0x20 || (c >= 0x7f && c <= 0x9f);
  const bool moves_text = c == 0x61c || c == 0x200e || c == 0x200f ||
                          (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
  const bool invalid = (c >= 0xd800 && c <= 0xdfff) || c > 0x10ffff;
  return !control && !moves_text && !invalid;
}

/// The length of the harmless UTF-8 character at the front of `text`, or 0 if there is none.
std::size_t harmless_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) return is_harmless(lead) ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;

  char32_t c = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(next);
    if ((byte & 0xc0U) != 0x80) return 0;
    c = (c << 6) | (byte & 0x3fU);
  }
  constexpr std::array<char32_t, 5> least_of_length{0, 0, 0x80, 0x800, 0x10000};
  return c >= least_of_length[length] && is_harmless(c) ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string shown;
  while (!text.empty()) {
    if (const std::size_t length = harmless_length(text); length > 0) {
      shown += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      const auto byte = static_cast<unsigned char>(text.front());
      shown += {'\\', 'x', digits[byte / 16U], digits[byte % 16U]};
      text.remove_prefix(1);
    }
  }
  return shown;
}

std::string in_quotes(std::string_view text) { return std::string{'\''}.append(text) + '\''; }

std::string counted(std::size_t number, std::string_view noun) {
  return std::to_string(number).append(" ").append(noun).append(number == 1 ? "" : "s");
}

std::string fixed_point(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

std::string percent(double share) { return fixed_point(100 * share, 0) + "%"; }

std::string shortest(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

std::string duration_text(seconds time) {
  if (time.count() >= 1) return fixed_point(time.count(), 2) + " s";
  const double ms = time.count() * 1e3;
  if (ms >= 10) return fixed_point(ms, 1) + " ms";
  return fixed_point(ms, ms >= 1 ? 2 : 3) + " ms";
}

}  // namespace cli
