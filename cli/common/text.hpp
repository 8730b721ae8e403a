// Text for people to read.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

namespace cli {

using seconds = std::chrono::duration<double>;

/// `text` made safe for a terminal: control characters, characters that reorder a line and bytes
/// that are not UTF-8 become \xNN.
std::string printable(std::string_view text);

/// `text` in single quotes.
std::string in_quotes(std::string_view text);

/// "1 thread", "2 threads".
std::string counted(std::size_t number, std::string_view noun);

/// `value` with that many digits after the point.
std::string fixed_point(double value, int decimals);

/// "42%" for 0.42.
std::string percent(double share);

/// The shortest text that reads back as exactly `value`.
std::string shortest(double value);

/// "0.042 ms", "14.8 ms", "2.31 s".
std::string duration_text(seconds time);

}  // namespace cli
