#include "report/wording.hpp"

#include <cstddef>
#include <string_view>

#include "common/text.hpp"

namespace cli::report {
namespace {

constexpr std::size_t longest_name = 72;

std::string clipped(std::string_view text) {
  if (text.size() <= longest_name) return std::string{text};
  std::size_t end = longest_name;
  while ((static_cast<unsigned char>(text[end]) & 0xc0U) == 0x80) --end;  // between characters
  return std::string{text.substr(0, end)} + "...";
}

/// The file and its folder.
std::string short_place(std::string_view place) {
  const std::size_t last = place.find_last_of("/\\");
  if (last == std::string_view::npos || last == 0) return clipped(place);
  return clipped(place.substr(place.find_last_of("/\\", last - 1) + 1));
}

std::string noun_for(const site& place) {
  if (place.api == "std") return "parallel algorithm";
  if (place.api == "openmp" && place.kind == "loop") return "OpenMP region";
  if (place.api == "openmp" && place.kind == "task") return "OpenMP task";
  if (place.api == "rayon" && place.kind == "fork") return "Rayon call";
  return place.kind == "fork" ? "join" : clipped(place.kind);
}

}  // namespace

label label_of(const trace& recorded, row index) {
  if (index == none) return {"unnamed", ""};
  const site& place = recorded.sites[index];
  if (!place.file.empty()) {
    const std::string where =
        place.line == 0 ? place.file : place.file + ':' + std::to_string(place.line);
    return {place.name, where, place.function};
  }
  std::string name = place.name.empty() ? place.function : place.name;
  if (name.empty() && place.module.empty()) name = "unnamed " + place.kind;
  return {name, place.module, place.function};
}

std::string phrase_for(const trace& recorded, row index, std::string noun) {
  if (index == none) return "unnamed work";
  const site& place = recorded.sites[index];
  if (noun.empty()) noun = noun_for(place);
  const std::string where = label_of(recorded, index).site;
  if (place.name.empty() && place.function.empty() && where.empty()) return "an unnamed " + noun;
  const bool is_fork = place.kind == "fork";
  std::string phrase = "the " + noun;
  if (!place.name.empty()) phrase += (is_fork ? " in " : " ") + in_quotes(clipped(place.name));
  if (!place.function.empty() && place.name.empty())
    phrase += " in " + in_quotes(clipped(place.function));
  if (!where.empty()) phrase += " at " + short_place(where);
  return phrase;
}

std::string capitalized(std::string phrase) {
  if (phrase.front() >= 'a' && phrase.front() <= 'z') phrase.front() -= 'a' - 'A';
  return phrase;
}

std::string short_name(const label& id) {
  return id.name.empty() ? short_place(id.site) : clipped(id.name);
}

std::string speedup_text(double speedup) { return fixed_point(speedup, speedup < 100 ? 1 : 0); }

std::string time_text(double time) {
  if (time < 1e3) return fixed_point(time, 0) + " ns";
  if (time < 1e6) return fixed_point(time / 1e3, time < 1e4 ? 1 : 0) + " us";
  return duration_text(seconds{time / 1e9});
}

std::string time_text(nanoseconds time) { return time_text(static_cast<double>(time)); }

}  // namespace cli::report
