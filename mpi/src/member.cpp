#include "member.hpp"

#include <algorithm>
#include <stdexcept>
#include <thread>
#include <utility>

#include "filch/errors.hpp"

namespace filch::mpi::detail {
namespace {

// Ten times the longest rest between polls, so the next chunk is there before this one ends.
constexpr std::chrono::milliseconds chunk_time{10};
// One being finished, and one for the threads that come free meanwhile.
constexpr std::size_t chunks_at_once = 2;

}  // namespace

member::member(const loop& work, channel& post, int rank, filch::pool& threads, bool has_threads)
    : work_(work), post_(post), rank_(rank), threads_(threads), has_threads_(has_threads) {
  const char* const refusal = work.options.grain.negative() ? "filch::mpi: the grain is negative"
                              : !work.bounds_fit
                                  ? "filch::mpi: the bounds do not fit their common type"
                                  : nullptr;
  if (refusal != nullptr) fail(std::make_exception_ptr(std::invalid_argument(refusal)));
  post_.to_dealer({verb::hello, signature_of(work)});
}

bool member::poll() {
  bool any = false;
  while (!verdict_) {
    std::optional<message> note = post_.receive(recipient::member);
    if (!note) break;
    any = true;
    handle(std::move(*note));
  }
  for (auto chunk = running_.begin(); chunk != running_.end();) {
    if (has_threads_ && !chunk->ready()) {
      ++chunk;
      continue;
    }
    any = true;
    finish(std::move(*chunk));
    chunk = running_.erase(chunk);
  }
  if (!left_) ask_or_leave();
  return any;
}

void member::rest(std::chrono::microseconds time) {
  if (running_.empty()) return std::this_thread::sleep_for(time);
  static_cast<void>(running_.front().wait_for(time));
}

void member::handle(message note) {
  switch (note.what) {
    case verb::grant:
      start(note.values[0], note.values[1]);
      break;
    case verb::later:
      put_off_ = true;
      break;
    case verb::none_left:
      refused_ = true;
      break;
    case verb::stop:
      stop_.request_stop();
      return;
    default:
      verdict_ = std::move(note);
      return;
  }
  asking_ = false;
}

void member::start(std::uint64_t begin, std::uint64_t end) {
  const auto run = [&work = work_, begin, end, stop = stop_.get_token()] {
    const std::uint64_t grain = work.grain();
    const std::uint64_t last = end > work.items / grain ? work.items : end * grain;
    const auto since = std::chrono::steady_clock::now();
    bytes value =
        work.chunk(work.first + begin * grain, work.first + last, {.grain = grain, .stop = stop});
    return outcome{{verb::partial, {begin, end}, channel::checked(std::move(value))},
                   std::chrono::steady_clock::now() - since};
  };
  running_.push_back(threads_.submit(run));
}

void member::finish(future<outcome> chunk) {
  std::optional<outcome> found;
  try {
    found = chunk.get();
  } catch (const cancelled&) {
    if (!stop_.stop_requested()) fail(std::current_exception());
  } catch (...) {
    fail(std::current_exception());
  }
  if (!found) return;
  if (work_.combine) post_.to_dealer(found->report);

  // A short chunk measures poorly, so the size grows only so fast.
  constexpr double most_growth = 16;
  const auto leaves = static_cast<double>(found->report.values[1] - found->report.values[0]);
  const double slowness = std::chrono::duration<double>(found->time) / chunk_time;
  wanted_ =
      static_cast<std::uint64_t>(std::min(leaves / std::max(slowness, 1 / most_growth), 1e18));
}

void member::fail(std::exception_ptr error) {
  if (error_) return;
  error_ = std::move(error);
  stop_.request_stop();
  post_.to_dealer(failure_of(rank_, error_));
}

void member::ask_or_leave() {
  if (work_.options.stop.stop_requested() && stop_.request_stop()) {
    post_.to_dealer({verb::cancelled});
  }
  if (asking_) return;
  if (refused_ || stop_.stop_requested()) {
    left_ = running_.empty();
    if (left_) post_.to_dealer({verb::done});
  } else if (running_.size() < (put_off_ ? 1 : chunks_at_once)) {
    asking_ = true;
    post_.to_dealer({verb::ask, {wanted_, threads_.size(), running_.size()}});
  }
}

}  // namespace filch::mpi::detail
