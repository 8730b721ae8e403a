// JSON output. The JSON library is slow to compile, so json.cpp includes it for everyone.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace cli {

/// A value to write, as in `json::object{{"threads", 2}, {"runs", json::array{0.5, 0.6}}}`.
struct json {
  using array = std::vector<json>;
  using object = std::vector<std::pair<std::string, json>>;  ///< Written in this order.

  json(std::nullptr_t = nullptr);
  json(bool truth);
  json(double number);
  json(const char* text);
  json(std::string text);
  json(array items);
  json(object members);
  template <std::integral T>
  json(T number) : json{} {
    value = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>{number};
  }

  std::variant<std::nullptr_t, bool, std::int64_t, std::uint64_t, double, std::string, array,
               object>
      value;
};

/// `document` in ASCII, so it is safe for a terminal, with no newline at the end. Bytes that are
/// not UTF-8 become U+FFFD, and numbers that are not finite null. An indent of -1 gives one line.
std::string json_text(const json& document, int indent = 2);

}  // namespace cli
