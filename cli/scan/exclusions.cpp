#include "scan/exclusions.hpp"

#include <algorithm>

#include "scan/node.hpp"

namespace cli::scan {
namespace {

void drop_last_slashes(std::string& path) {
  while (path.size() > 1 && last_part(path).empty()) path.pop_back();
}

/// The end of the set, such as `[!a-z[:digit:]]`, that opens at `at`. One that is never closed is
/// an ordinary character.
std::size_t end_of_set(std::string_view pattern, std::size_t at) {
  std::size_t next = at + 1;
  const auto is_one_of = [&](std::size_t index, std::string_view these) {
    return index < pattern.size() && these.find(pattern[index]) != std::string_view::npos;
  };
  if (is_one_of(next, "!^")) ++next;
  if (is_one_of(next, "]")) ++next;
  for (; next < pattern.size(); ++next) {
    if (pattern[next] == ']') return next + 1;
    if (pattern[next] == '\\') {
      ++next;
    } else if (pattern[next] == '[' && is_one_of(next + 1, ":=.")) {
      const std::size_t close = pattern.find(std::string{pattern[next + 1], ']'}, next + 2);
      if (close != std::string_view::npos) next = close + 1;
    }
  }
  return at + 1;
}

/// The end of the wildcard, the set or the literal byte that begins at `at`.
std::size_t end_of_token(std::string_view pattern, std::size_t at) {
  if (globs_have_sets_and_escapes && pattern[at] == '[') return end_of_set(pattern, at);
  const bool is_escape = globs_have_sets_and_escapes && pattern[at] == '\\';
  return std::min(at + (is_escape ? 2 : 1), pattern.size());
}

}  // namespace

exclusions::exclusions(const std::vector<std::string>& patterns) {
  for (std::string pattern : patterns) {
    drop_last_slashes(pattern);  // as a shell completes the name of a directory
    if (pattern.find('/') == std::string::npos) {
      for_names_.push_back(pattern);
    } else {
      add_for_paths(pattern);
    }
  }
}

void exclusions::add_for_paths(const std::string& typed) {
  // The first two cuts lie in this prefix: one finds the tails, and the other the whole path.
  const std::string& pattern = for_paths_.emplace_back("*/" + typed);
  start_.push_back(static_cast<std::uint32_t>(cuts_.size()));
  start_.push_back(static_cast<std::uint32_t>(cuts_.size() + 1));

  std::size_t slashes = 0;
  for (std::size_t at = 0, end = 0; at < pattern.size(); at = end) {
    end = end_of_token(pattern, at);
    const char first = pattern[at];
    const char last = pattern[end - 1];
    if (last == '/') ++slashes;
    if (first == '*') {
      cuts_.push_back({for_paths_.size() - 1, end, at, slashes});
    } else if (first == '?' || first == '[' || last_part({&last, 1}).empty()) {
      cuts_.push_back({for_paths_.size() - 1, end, end, slashes});
    }
  }
}

exclusions::progress exclusions::enter(const progress& parent, std::string_view name) const {
  if (parent.empty()) return {};
  std::string text{name};
  if (!last_part(text).empty()) text += '/';
  const auto slashes = static_cast<std::size_t>(std::ranges::count(text, '/'));

  progress reached;
  for (const std::uint32_t first : parent) {
    const cut& from = cuts_[first];
    for (std::uint32_t next = first; next < cuts_.size(); ++next) {
      const cut& to = cuts_[next];
      if (to.pattern != from.pattern || to.slashes - from.slashes > slashes) break;
      const std::string piece = for_paths_[from.pattern].substr(from.resume, to.end - from.resume);
      if (!piece.empty() && glob_matches(piece.c_str(), text.c_str())) reached.push_back(next);
    }
  }
  std::ranges::sort(reached);
  reached.erase(std::unique(reached.begin(), reached.end()), reached.end());
  return reached;
}

bool exclusions::covers(const progress& parent, const char* name, const char* rest_of_path) const {
  const auto matches_name = [&](const std::string& each) {
    return glob_matches(each.c_str(), name);
  };
  const auto matches_from = [&](std::uint32_t index) {
    const char* const rest = for_paths_[cuts_[index].pattern].c_str() + cuts_[index].resume;
    return *rest != '\0' && glob_matches(rest, rest_of_path);
  };
  return std::ranges::any_of(for_names_, matches_name) || std::ranges::any_of(parent, matches_from);
}

void exclusions::filter(const progress& parent, batch& listed) const {
  if (for_names_.empty() && parent.empty()) return;
  std::erase_if(listed.entries,
                [&](const batch::entry& each) { return covers(parent, each.name, each.name); });
}

bool exclusions::cover_root(std::string path) const {
  drop_last_slashes(path);
  const std::string name{last_part(path)};
  // Whoever excludes ".*" from "." means the hidden files.
  if (name.empty() || name == "." || name == "..") return false;
  return covers(start_, name.c_str(), path.c_str());
}

}  // namespace cli::scan
