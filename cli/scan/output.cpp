#include "scan/output.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <vector>

#include "common/json.hpp"
#include "scan/node.hpp"

namespace cli::scan {
namespace {

std::uint64_t per_second(std::uint64_t entries, seconds elapsed) {
  return static_cast<std::uint64_t>(static_cast<double>(entries) / std::max(elapsed.count(), 1e-9));
}

/// "1,234,567".
std::string grouped(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

/// "12 B", "3.4 MiB".
std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return std::to_string(bytes) + " B";
  constexpr std::array units{" KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
  std::size_t unit = 0;
  double amount = static_cast<double>(bytes) / 1024;
  while (amount >= 1023.95) {
    amount /= 1024;
    ++unit;
  }
  return fixed_point(amount, 1) + units.at(unit);
}

std::string column(std::string text) {
  constexpr std::size_t width = 13;
  return text.insert(0, width - std::min(text.size(), width - 1), ' ');
}

std::string size_columns(sizes bytes) {
  return column(size_text(bytes.disk)) + column(size_text(bytes.apparent));
}

std::string size_line(const char* label, std::uint64_t bytes) {
  return label + column(size_text(bytes)) + "  (" + grouped(bytes) +
         (bytes == 1 ? " byte)\n" : " bytes)\n");
}

std::string ranking_text(const char* title, const std::vector<ranked>& list) {
  std::string text = '\n' + column("On disk") + column("Apparent") + "  " + title + '\n';
  for (const ranked& each : list) {
    text += size_columns(each.bytes) + "  " + printable(each.path) + '\n';
  }
  return text;
}

/// Each bar is a share of all that was scanned.
std::string tree_text(const request& asked, const result& found) {
  constexpr std::size_t bar_width = 20;
  const auto weight = [&](sizes bytes) {
    return static_cast<double>(asked.by_apparent_size ? bytes.apparent : bytes.disk);
  };
  const double whole = std::max(weight(found.sum.bytes), 1.0);
  std::string text =
      '\n' + column("On disk") + column("Apparent") + std::string(bar_width + 4, ' ') + "Path\n";
  for (const auto& [path, depth, bytes] : found.tree) {
    std::string bar(static_cast<std::size_t>(std::lround(weight(bytes) / whole * bar_width)), '#');
    bar.resize(bar_width, ' ');
    text.append(size_columns(bytes)).append("  ").append(bar).append(2 + 2 * depth, ' ');
    text.append(printable(depth == 0 ? std::string_view{path} : last_part(path))) += '\n';
  }
  return text;
}

std::string extensions_text(const std::vector<extension_total>& list, bool sized) {
  std::string text = "\n";
  if (sized) text += column("On disk") + column("Apparent");
  text += column("Files") + "  Extension\n";
  for (const extension_total& each : list) {
    if (sized) text += size_columns(each.bytes);
    text += column(grouped(each.files)) + "  " +
            (each.extension.empty() ? "(none)" : printable(each.extension)) + '\n';
  }
  return text;
}

/// JSON cannot hold every name, so one that is not plain text also comes as its exact bytes.
json::object named(const std::string& key, const std::string& name) {
  json::object members{{key, name}};
  if (printable(name) != name) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string hex;
    for (const char each : name) {
      const auto byte = static_cast<unsigned char>(each);
      hex += {digits[byte / 16U], digits[byte % 16U]};
    }
    members.emplace_back(key + "_hex", std::move(hex));
  }
  return members;
}

void add_sizes(json::object& members, sizes bytes, bool known) {
  members.emplace_back("apparent_bytes", known ? json(bytes.apparent) : json());
  members.emplace_back("disk_bytes", known ? json(bytes.disk) : json());
}

json::array ranking_json(const std::vector<ranked>& list) {
  json::array items;
  for (const ranked& each : list) {
    json::object members = named("path", each.path);
    add_sizes(members, each.bytes, true);
    items.emplace_back(std::move(members));
  }
  return items;
}

json::array tree_json(const std::vector<branch>& tree) {
  json::array items;
  for (const branch& each : tree) {
    json::object members = named("path", each.path);
    members.emplace_back("depth", each.depth);
    add_sizes(members, each.bytes, true);
    items.emplace_back(std::move(members));
  }
  return items;
}

json::array extensions_json(const std::vector<extension_total>& list, bool sized) {
  json::array items;
  for (const extension_total& each : list) {
    json::object members = named("extension", each.extension);
    members.emplace_back("files", each.files);
    add_sizes(members, each.bytes, sized);
    items.emplace_back(std::move(members));
  }
  return items;
}

json::array failures_json(const std::vector<failure>& list) {
  json::array items;
  for (const failure& each : list) {
    json::object members = named("path", each.path);
    members.emplace_back("error", each.cause.message());
    items.emplace_back(std::move(members));
  }
  return items;
}

json::array loops_json(const std::vector<loop>& list) {
  json::array items;
  for (const loop& each : list) {
    json::object members = named("path", each.path);
    for (auto& member : named("ancestor", each.ancestor)) members.push_back(std::move(member));
    items.emplace_back(std::move(members));
  }
  return items;
}

}  // namespace

std::string as_text(const request& asked, const result& found, seconds elapsed) {
  const totals& sum = found.sum;
  std::string text = found.partial ? "Interrupted: these totals are partial.\n" : "";
  text += "Directories  " + column(grouped(sum.directories)) + '\n';
  text += "Files        " + column(grouped(sum.files)) + '\n';
  text += "Symlinks     " + column(grouped(sum.symlinks)) + '\n';
  text += "Other        " + column(grouped(sum.other)) + '\n';
  if (!asked.count_only) {
    text += size_line("Apparent size", sum.bytes.apparent);
    text += size_line("Size on disk ", sum.bytes.disk);
  }
  text += "Errors       " + column(grouped(found.failures.size())) + '\n';
  text += "Time         " + column(duration_text(elapsed)) + "  (" +
          grouped(per_second(sum.entries(), elapsed)) + " entries a second)\n";
  if (asked.depth) text += tree_text(asked, found);
  if (asked.top > 0) {
    text += ranking_text("Largest directories", found.largest_directories);
    text += ranking_text("Largest files", found.largest_files);
  }
  if (asked.by_extension) text += extensions_text(found.extensions, !asked.count_only);
  return text;
}

std::string as_json(const request& asked, const result& found, seconds elapsed) {
  const totals& sum = found.sum;
  json::object members{{"directories", sum.directories},
                       {"files", sum.files},
                       {"symlinks", sum.symlinks},
                       {"other", sum.other}};
  add_sizes(members, sum.bytes, !asked.count_only);
  members.emplace_back("errors", found.failures.size());
  members.emplace_back("partial", found.partial);
  members.emplace_back("seconds", elapsed.count());
  members.emplace_back("entries_per_second", per_second(sum.entries(), elapsed));
  members.emplace_back("unreadable", failures_json(found.failures));
  members.emplace_back("loops", loops_json(found.loops));
  if (asked.depth) members.emplace_back("tree", tree_json(found.tree));
  if (asked.top > 0) {
    members.emplace_back("largest_directories", ranking_json(found.largest_directories));
    members.emplace_back("largest_files", ranking_json(found.largest_files));
  }
  if (asked.by_extension) {
    members.emplace_back("extensions", extensions_json(found.extensions, !asked.count_only));
  }
  return json_text(std::move(members)) + '\n';
}

std::string progress_text(std::uint64_t entries, seconds elapsed) {
  return "scanning: " + grouped(entries) + " entries, " + grouped(per_second(entries, elapsed)) +
         " a second, " + fixed_point(elapsed.count(), 1) + " s";
}

}  // namespace cli::scan
