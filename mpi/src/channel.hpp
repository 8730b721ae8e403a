// The messages of a loop. Every rank is a member, and rank 0 is the dealer as well.
//
// A member says `hello`, asks for chunks, one request at a time, and says `done` when it has been
// refused and has nothing running. When all are done the dealer sends each its verdict. Messages
// between two ranks keep their order, and `done` and the verdict are the last in each direction,
// so none is left over for the next loop.
#pragma once

#include <mpi.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "filch/mpi/detail/loop.hpp"

namespace filch::mpi::detail {

using bytes = std::vector<std::byte>;

// A receiver that keeps a copy.
inline auto copy_to(bytes& kept) noexcept {
  return [&kept](byte_view value) { kept.assign(value.begin(), value.end()); };
}

inline constexpr int dealer_rank = 0;

enum class verb : std::uint64_t {
  // To the dealer.
  hello,    // the loop's first index, items, grain and shape of value
  ask,      // leaves wanted, threads, leaves unfinished
  partial,  // a chunk's leaves; its value
  done,
  // To a member.
  grant,  // a chunk's leaves
  later,  // ask again when fewer leaves are unfinished
  none_left,
  stop,
  finished,  // a verdict; the value
  mismatch,  // a verdict: a rank whose loop differs
  // Both a report to the dealer, and a verdict.
  failed,  // the rank; its message
  cancelled,
};

using numbers = std::array<std::uint64_t, 4>;

struct message {
  verb what{};
  numbers values{};
  bytes payload{};
  int sender = 0;
};

message failure_of(int rank, const std::exception_ptr& error);

inline numbers signature_of(const loop& work) {
  return {work.first, work.items, work.grain(), work.value_shape};
}

enum class recipient : int { dealer, member };

/// Sends without waiting. MPI's errors end the job.
class channel {
 public:
  explicit channel(MPI_Comm ranks) : ranks_(ranks) {}
  /// Waits until everything is sent.
  ~channel();
  channel(const channel&) = delete;
  channel& operator=(const channel&) = delete;

  /// Throws `std::length_error` if no message can hold it.
  static bytes checked(bytes payload);

  void to_dealer(const message& note);
  /// To the members from `first` up to `last`.
  void to_members(int first, int last, const message& note);
  std::optional<message> receive(recipient role);

 private:
  struct transfer {
    MPI_Request request;
    std::shared_ptr<const bytes> buffer;
  };

  void send(recipient role, int first, int last, const message& note);

  MPI_Comm ranks_;
  std::list<transfer> in_flight_;
};

}  // namespace filch::mpi::detail
