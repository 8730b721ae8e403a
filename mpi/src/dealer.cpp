#include "dealer.hpp"

#include <algorithm>
#include <cstddef>

namespace filch::mpi::detail {

dealer::dealer(const loop& work, channel& post, filch::pool& threads,
               const std::vector<int>& pool_sizes)
    : work_(work),
      post_(post),
      threads_(threads),
      ranks_(static_cast<int>(pool_sizes.size())),
      whole_{0, work.items == 0 ? 0 : (work.items - 1) / work.grain() + 1},
      loads_(pool_sizes.size()) {
  int rank = 0;
  for (const int size : pool_sizes) note_load(rank++, {static_cast<std::uint64_t>(size), 0});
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
      return post_.to_members(note.sender, note.sender + 1, answer(note.sender, note.values));
    case verb::partial:
      return collect({note.values[0], note.values[1]}, std::move(note.payload));
    case verb::done:
      if (++done_ == ranks_) conclude();
      return;
    default:
      return abandon(std::move(note));
  }
}

message dealer::answer(int rank, const numbers& request) {
  if (undealt_.empty()) return {verb::none_left};
  const auto [wanted, threads, unfinished, unused] = request;
  note_load(rank, {threads, unfinished});
  const std::uint64_t most = most_for({threads, unfinished}, wanted);
  if (most == 0) return {verb::later};

  node chunk = undealt_.back();
  undealt_.pop_back();
  for (; chunk.size() > most; chunk = chunk.left()) undealt_.push_back(chunk.right());
  note_load(rank, {threads, unfinished + chunk.size()});
  return {verb::grant, {chunk.begin, chunk.end}};
}

void dealer::note_load(int rank, load now) {
  const load before = std::exchange(loads_[static_cast<std::size_t>(rank)], now);
  total_load_.threads += now.threads - before.threads;
  total_load_.leaves += now.leaves - before.leaves;
}

// The most leaves that the next chunk may have. It is never 0 for a rank with none unfinished.
std::uint64_t dealer::most_for(load asker, std::uint64_t wanted) const {
  const std::uint64_t undealt = whole_.end - undealt_.back().begin;
  // Chunks shrink towards the end, so that the ranks finish together, but keep a pool busy.
  if (const std::uint64_t each = undealt / total_load_.threads; each >= 2) {
    return std::max(std::min(wanted, each * asker.threads / 4), 2 * asker.threads - 1);
  }
  // A leaf that waited on a busy rank could now leave a thread elsewhere with nothing. So a rank
  // holds one for each thread, or its part of them if there are too few: they may nest loops.
  const std::uint64_t leaves = std::min(undealt + total_load_.leaves, total_load_.threads);
  const std::uint64_t due = (leaves * asker.threads - 1) / total_load_.threads + 1;
  return due - std::min(due, asker.leaves);
}

// In the rank's pool, as the rest of the reduction is.
bytes dealer::combined(const bytes& left, const bytes& right) const {
  bytes both;
  threads_.run([&] { work_.combine(left, right, copy_to(both)); });
  return both;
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
      value = is_left ? combined(value, other.mapped()) : combined(other.mapped(), value);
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
      bytes total(work_.initial.begin(), work_.initial.end());
      if (whole_.size() != 0) total = combined(total, values_.at(whole_));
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
