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

}  // namespace

label label_of(const trace& recorded, row site) {
  if (site == none) return {"unnamed", ""};
  const auto& [kind, name, file, line] = recorded.sites[site];
  if (file.empty()) return {name.empty() ? "unnamed " + kind : name, ""};
  return {name, line == 0 ? file : file + ":" + std::to_string(line)};
}

std::string phrase_for(const trace& recorded, row site) {
  if (site == none) return "unnamed work";
  const auto& [kind, name, file, line] = recorded.sites[site];
  const std::string noun = kind == "fork" ? "join" : clipped(kind);
  if (name.empty() && file.empty()) return "an unnamed " + noun;
  std::string phrase = "the " + noun;
  if (!name.empty()) phrase += (kind == "fork" ? " in " : " ") + in_quotes(clipped(name));
  if (!file.empty()) phrase += " at " + short_place(label_of(recorded, site).site);
  return phrase;
}

std::string short_name(const label& id) {
  return id.name.empty() ? short_place(id.site) : clipped(id.name);
}

std::string time_text(double time) {
  if (time < 1e3) return fixed_point(time, 0) + " ns";
  if (time < 1e6) return fixed_point(time / 1e3, time < 1e4 ? 1 : 0) + " us";
  return duration_text(seconds{time / 1e9});
}

std::string time_text(nanoseconds time) { return time_text(static_cast<double>(time)); }

}  // namespace cli::report
