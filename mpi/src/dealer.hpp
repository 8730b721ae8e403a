// Hands out the chunks of one loop, and puts their values together.
#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "channel.hpp"

namespace filch::mpi::detail {

/// Every chunk is a node of the tree that `filch::parallel_reduce` builds over the leaves, and two
/// values are combined only when they are the halves of a node. So who ran what leaves no trace.
class dealer {
 public:
  dealer(const loop& work, channel& post, int ranks);

  /// Deals with the messages that have come. False if there were none.
  bool poll();

  /// What `combine` threw here.
  [[nodiscard]] std::exception_ptr error() const { return error_; }

 private:
  struct node {
    std::uint64_t begin;
    std::uint64_t end;

    [[nodiscard]] std::uint64_t size() const { return end - begin; }
    [[nodiscard]] node left() const { return {begin, begin + size() / 2}; }
    [[nodiscard]] node right() const { return {left().end, end}; }
    friend auto operator<=>(const node&, const node&) = default;
  };

  void handle(message note);
  message answer(const numbers& request);
  void collect(node chunk, bytes value);
  [[nodiscard]] node parent_of(node child) const;
  void conclude();
  void abandon(message verdict);

  const loop& work_;
  channel& post_;
  const int ranks_;
  const node whole_;
  int done_ = 0;
  std::vector<node> undealt_;     // The leftmost is last.
  std::map<node, bytes> values_;  // Each waits for the other half of its parent.
  std::optional<message> abandoned_;
  std::exception_ptr error_;
};

}  // namespace filch::mpi::detail
