#include "dealer.hpp"

#include <algorithm>

namespace filch::mpi::detail {

dealer::dealer(const loop& work, channel& post, int ranks)
    : work_(work),
      post_(post),
      ranks_(ranks),
      whole_{0, work.items == 0 ? 0 : (work.items - 1) / work.grain() + 1} {
  if (whole_.size() != 0) undealt_.push_back(whole_);
}

bool dealer::poll() {
  bool any = false;
  // Once all are done, a message would belong to the next loop.
  while (done_ < ranks_) {
    std::optional<message> note = post_.receive(recipient::dealer);
    if (!note) break;
    any = true;
    handle(std::move(*note));
  }
  return any;
}

void dealer::handle(message note) {
  switch (note.what) {
    case verb::hello:
      if (note.values == signature_of(work_)) return;
      return abandon({verb::mismatch, {static_cast<std::uint64_t>(note.sender)}});
    case verb::ask:
      return post_.to_members(note.sender, note.sender + 1, answer(note.values));
    case verb::partial:
      return collect({note.values[0], note.values[1]}, std::move(note.payload));
    case verb::done:
      if (++done_ == ranks_) conclude();
      return;
    default:
      return abandon(std::move(note));
  }
}

message dealer::answer(const numbers& request) {
  if (undealt_.empty()) return {verb::none_left};
  const auto [wanted, threads, is_busy, unused] = request;
  const std::uint64_t share = (whole_.end - undealt_.back().begin) / static_cast<unsigned>(ranks_);
  // A chunk that waits on a busy rank could leave another with nothing at the end.
  if (is_busy != 0 && share < 2 * threads) return {verb::later};

  // Chunks shrink towards the end, so that the ranks finish together, but keep a pool busy.
  const std::uint64_t most =
      std::max({std::min(wanted, share / 4), std::min(2 * threads - 1, share), std::uint64_t{1}});
  node chunk = undealt_.back();
  undealt_.pop_back();
  for (; chunk.size() > most; chunk = chunk.left()) undealt_.push_back(chunk.right());
  return {verb::grant, {chunk.begin, chunk.end}};
}

dealer::node dealer::parent_of(node child) const {
  for (node at = whole_;;) {
    const node half = child.begin < at.left().end ? at.left() : at.right();
    if (half == child) return at;
    at = half;
  }
}

void dealer::collect(node chunk, bytes value) {
  if (abandoned_) return;
  try {
    while (chunk != whole_) {
      const node parent = parent_of(chunk);
      const bool is_left = chunk == parent.left();
      const auto other = values_.extract(is_left ? parent.right() : parent.left());
      if (!other) break;
      value = is_left ? work_.combine(value, other.mapped()) : work_.combine(other.mapped(), value);
      chunk = parent;
    }
    values_.emplace(chunk, std::move(value));
  } catch (...) {
    error_ = std::current_exception();
    abandon(failure_of(dealer_rank, error_));
  }
}

void dealer::conclude() {
  message verdict{verb::finished};
  if (abandoned_) {
    verdict = std::move(*abandoned_);
  } else if (work_.combine) {
    try {
      bytes total = work_.initial();
      if (whole_.size() != 0) total = work_.combine(total, values_.at(whole_));
      verdict.payload = channel::checked(std::move(total));
    } catch (...) {
      error_ = std::current_exception();
      verdict = failure_of(dealer_rank, error_);
    }
  }
  post_.to_members(0, ranks_, verdict);
}

// The first cause stands, except that an error says more than a stop.
void dealer::abandon(message verdict) {
  if (!abandoned_) post_.to_members(0, ranks_, {verb::stop});
  if (!abandoned_ || abandoned_->what == verb::cancelled) abandoned_ = std::move(verdict);
  undealt_.clear();
  values_.clear();
}

}  // namespace filch::mpi::detail
