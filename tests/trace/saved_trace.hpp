// A trace file, read by a JSON library and checked against docs/reference/trace-format.md.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace filch::test {

struct saved_trace {
  // Throws if the file breaks any rule of the format.
  explicit saved_trace(const std::string& path);

  // The members of an object that are numbers, and those that are text.
  struct record {
    std::int64_t operator[](const std::string& name) const { return numbers.at(name); }

    std::map<std::string, std::int64_t> numbers;
    std::map<std::string, std::string> texts;
  };

  struct strand {
    std::int64_t thread, work, span, site, zone, chunk, forks, lock_wait, asleep, lock, lock_hold;
    std::vector<std::size_t> after;
  };

  struct chunk {
    std::int64_t loop, first, items;
  };

  // The index of the first site with this name, or -1.
  [[nodiscard]] std::int64_t site(const std::string& name) const;

  // Whether the zone `later` has a path to it from the zone `earlier`.
  [[nodiscard]] bool follows(const std::string& later, const std::string& earlier) const;
  [[nodiscard]] bool in_parallel(const std::string& one, const std::string& other) const {
    return !follows(one, other) && !follows(other, one);
  }

  [[nodiscard]] std::int64_t total(std::int64_t strand::* column) const;
  [[nodiscard]] std::int64_t span() const;

  record header;
  std::vector<record> sites, threads, locks, loops;
  std::vector<chunk> chunks;
  std::vector<strand> strands;
  std::map<std::string, int> events;  // by category
};

}  // namespace filch::test
