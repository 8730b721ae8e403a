// What the tests of graphs share.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "filch/graph.hpp"
#include "support/support.hpp"

namespace filch::test {

inline void nothing() {}
inline void forbidden() { ADD_FAILURE() << "this node must not run"; }

template <class Body>
void on_each_pool(const Body& body) {
  for (const int size : pool_sizes) pool{size}.run(body);
}

// A graph whose nodes are letters, which they write down as they run. Capitals are conditions.
class lettered {
 public:
  // Each word of `edges` is a node and then its successors. A condition takes its choices from
  // its digits in `choices`, round and round.
  explicit lettered(std::string_view edges, std::map<char, std::string> choices = {})
      : script(std::move(choices)) {
    char from = ' ';
    for (const char letter : edges) {
      if (letter != ' ') add(letter);
      if (letter != ' ' && from != ' ') nodes[from].precede(nodes[letter]);
      if (letter == ' ' || from == ' ') from = letter;
    }
  }

  void add(char letter) {
    if (nodes.contains(letter)) return;
    const std::string name(1, letter);
    nodes[letter] = letter >= 'a' ? work.add(name, [this, letter] { note(letter); })
                                  : work.add_condition(name, [this, letter] {
                                      note(letter);
                                      std::string& next = script.at(letter);
                                      std::rotate(next.begin(), next.begin() + 1, next.end());
                                      return next.back() - '0';
                                    });
  }

  std::string run() { return log_.clear(), work.run(), log_; }

  std::string rerun(std::string_view changed = "") {
    for (const char letter : changed) nodes.at(letter).mark_changed();
    return log_.clear(), work.run_changed(), log_;
  }

  graph work;
  std::map<char, graph::node> nodes;
  std::map<char, std::string> script;
  char failing = ' ';

 private:
  void note(char letter) {
    if (letter == failing) throw failure{letter};
    const std::lock_guard lock(mutex_);
    log_ += letter;
  }

  std::mutex mutex_;
  std::string log_;
};

}  // namespace filch::test
