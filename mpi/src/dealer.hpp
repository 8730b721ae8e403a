// Hands out the chunks of one loop, and puts their values together.
#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "channel.hpp"
#include "filch/pool.hpp"

namespace filch::mpi::detail {

/// Every chunk is a node of the tree that `filch::parallel_reduce` builds over the leaves, and two
/// values are combined only when they are the halves of a node. So who ran what leaves no trace.
class dealer {
 public:
  /// `pool_sizes` has one for each rank.
  dealer(const loop& work, channel& post, filch::pool& threads, const std::vector<int>& pool_sizes);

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

  // As a rank last told it, with the leaves that it was granted since.
  struct load {
    std::uint64_t threads = 0;
    std::uint64_t leaves = 0;
  };

  void handle(message note);
  message answer(int rank, const numbers& request);
  void note_load(int rank, load now);
  [[nodiscard]] std::uint64_t most_for(load asker, std::uint64_t wanted) const;
  [[nodiscard]] bytes combined(const bytes& left, const bytes& right) const;
  void collect(node chunk, bytes value);
  [[nodiscard]] node parent_of(node child) const;
  void conclude();
  void abandon(message verdict);

  const loop& work_;
  channel& post_;
  filch::pool& threads_;
  const int ranks_;
  const node whole_;
  int done_ = 0;
  std::vector<load> loads_;
  load total_load_;
  std::vector<node> undealt_;     // The leftmost is last.
  std::map<node, bytes> values_;  // Each waits for the other half of its parent.
  std::optional<message> abandoned_;
  std::exception_ptr error_;
};

}  // namespace filch::mpi::detail
