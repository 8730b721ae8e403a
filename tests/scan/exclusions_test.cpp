#include "scan/exclusions.hpp"

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

namespace cli::scan {
namespace {

using words = std::vector<std::string>;

const std::string& any_of(const words& choices, std::minstd_rand& chance) {
  return choices[chance() % choices.size()];
}

std::string path_pattern(std::minstd_rand& chance) {
  words tokens{"a", "b", "/", "/", "*", "?"};
  if (globs_have_sets_and_escapes) {
    tokens.insert(tokens.end(), {"[ab]", "[!a]", "[/]", "[]a]", "[[:alpha:]]", "\\/", "\\*"});
  }
  std::string pattern;
  for (auto left = chance() % 4; left > 0; --left) pattern += any_of(tokens, chance);
  pattern += '/';
  for (auto left = chance() % 3; left > 0; --left) pattern += any_of(tokens, chance);
  return pattern + any_of({"a", "b", "*", "?"}, chance);
}

TEST(ScanExclusions, MatchingNameByNameAgreesWithMatchingTheWholePath) {
  std::minstd_rand chance{1};
  int matches = 0;
  for (int round = 0; round < 5000; ++round) {
    const words patterns{path_pattern(chance), path_pattern(chance)};
    const exclusions excluded{patterns};
    std::string path = any_of({"a", "a/", "/", "/b", "./a", "a/b/a"}, chance);
    exclusions::progress inside = excluded.enter(excluded.start(), path);

    for (int level = 0; level < 6; ++level) {
      const std::string name = any_of({"a", "b", "ab", "ba", "*"}, chance);
      path.append(path.ends_with('/') ? "" : "/").append(name);
      bool expected = false;
      for (const std::string& each : patterns) {
        expected = expected || glob_matches(each.c_str(), path.c_str()) ||
                   glob_matches(("*/" + each).c_str(), path.c_str());
      }
      batch listed;
      listed.entries.emplace_back().name = name.c_str();
      excluded.filter(inside, listed);
      ASSERT_EQ(listed.entries.empty(), expected)
          << patterns[0] << " and " << patterns[1] << " on " << path;
      matches += expected ? 1 : 0;
      inside = excluded.enter(inside, name);
    }
  }
  EXPECT_GT(matches, 1000);
}

TEST(ScanExclusions, WhatADirectoryKeepsDoesNotGrowWithItsDepth) {
  const exclusions excluded{words{"a/b", "a/*/a/*/b"}};
  exclusions::progress inside = excluded.start();
  for (int level = 0; level < 10; ++level) inside = excluded.enter(inside, "a");
  EXPECT_EQ(excluded.enter(inside, "a"), inside);
}

}  // namespace
}  // namespace cli::scan
