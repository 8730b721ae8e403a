// How a report writes names and amounts.
#pragma once

#include <string>

#include "report/trace.hpp"

namespace cli::report {

label label_of(const trace& recorded, row index);

/// "the loop 'render' at src/image.cpp:41", kept short enough for a sentence.
/// The noun is that of the site's kind and interface, unless one is given.
std::string phrase_for(const trace& recorded, row index, std::string noun = "");

std::string capitalized(std::string phrase);

/// "1.9", "219".
std::string speedup_text(double speedup);

/// The name, or else the place, kept short enough for a table.
std::string short_name(const label& id);

/// "45 ns", "1.5 us", "14.8 ms".
std::string time_text(double time);
std::string time_text(nanoseconds time);

/// `part / whole`, or 0 of nothing.
template <class Part, class Whole>
double ratio(Part part, Whole whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

}  // namespace cli::report
