#include "scan/exclusions.hpp"

#include <algorithm>

namespace cli::scan {
namespace {

void drop_last_slashes(std::string& path) {
  while (path.size() > 1 && last_part(path).empty()) path.pop_back();
}

bool any_matches(const std::vector<std::string>& patterns, const char* text) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const std::string& each) { return glob_matches(each.c_str(), text); });
}

}  // namespace

exclusions::exclusions(const std::vector<std::string>& patterns) {
  for (std::string pattern : patterns) {
    drop_last_slashes(pattern);  // as a shell completes the name of a directory
    if (pattern.find('/') == std::string::npos) {
      for_names_.push_back(pattern);
    } else {
      for_paths_.push_back(pattern);
      for_paths_.push_back("*/" + pattern);
    }
  }
}

void exclusions::filter(const node& parent, batch& listed) const {
  if (!for_names_.empty()) {
    std::erase_if(listed.entries,
                  [&](const batch::entry& each) { return any_matches(for_names_, each.name); });
  }
  if (!for_paths_.empty()) {
    std::string path = path_of(parent, "");
    const std::size_t stem = path.size();
    std::erase_if(listed.entries, [&](const batch::entry& each) {
      return any_matches(for_paths_, path.erase(stem).append(each.name).c_str());
    });
  }
}

bool exclusions::cover_root(std::string path) const {
  drop_last_slashes(path);
  const std::string name{last_part(path)};
  // Whoever excludes ".*" from "." means the hidden files.
  if (name.empty() || name == "." || name == "..") return false;
  return any_matches(for_names_, name.c_str()) || any_matches(for_paths_, path.c_str());
}

}  // namespace cli::scan
