#include "channel.hpp"

#include <algorithm>
#include <climits>
#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>

namespace filch::mpi::detail {
namespace {

// It follows the payload, which then needs no moving when it arrives.
struct trailer {
  verb what;
  numbers values;
};

}  // namespace

channel::~channel() {
  // The analyzer cannot follow a request into a list.
  // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker)
  for (transfer& each : in_flight_) MPI_Wait(&each.request, MPI_STATUS_IGNORE);
}

bytes channel::checked(bytes payload) {
  if (payload.size() > INT_MAX - sizeof(trailer)) {
    throw std::length_error("filch::mpi: the value of a reduction must be smaller than 2 GiB");
  }
  return payload;
}

void channel::to_dealer(const message& note) {
  send(recipient::dealer, dealer_rank, dealer_rank + 1, note);
}

void channel::to_members(int first, int last, const message& note) {
  send(recipient::member, first, last, note);
}

void channel::send(recipient role, int first, int last, const message& note) {
  const trailer end{note.what, note.values};
  const auto buffer = std::make_shared<bytes>(note.payload.size() + sizeof end);
  std::copy(note.payload.begin(), note.payload.end(), buffer->begin());
  std::memcpy(&(*buffer)[note.payload.size()], &end, sizeof end);
  // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): `receive` tests each request
  for (int rank = first; rank < last; ++rank) {
    in_flight_.push_back({MPI_REQUEST_NULL, buffer});
    MPI_Isend(buffer->data(), static_cast<int>(buffer->size()), MPI_BYTE, rank,
              static_cast<int>(role), ranks_, &in_flight_.back().request);
  }
}

std::optional<message> channel::receive(recipient role) {
  in_flight_.remove_if([](transfer& each) {
    int sent = 0;
    MPI_Test(&each.request, &sent, MPI_STATUS_IGNORE);
    return sent != 0;
  });

  int arrived = 0;
  MPI_Status status;
  MPI_Iprobe(MPI_ANY_SOURCE, static_cast<int>(role), ranks_, &arrived, &status);
  if (arrived == 0) return std::nullopt;
  int length = 0;
  MPI_Get_count(&status, MPI_BYTE, &length);
  bytes buffer(static_cast<std::size_t>(length));
  MPI_Recv(buffer.data(), length, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, ranks_,
           MPI_STATUS_IGNORE);

  trailer end{};
  std::memcpy(&end, &buffer[buffer.size() - sizeof end], sizeof end);
  buffer.resize(buffer.size() - sizeof end);
  return message{end.what, end.values, std::move(buffer), status.MPI_SOURCE};
}

message failure_of(int rank, const std::exception_ptr& error) {
  std::string text = "an exception that is not a std::exception";
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& cause) {
    text = cause.what();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the text says it
  }
  const byte_view letters = bytes_of(text);
  return {verb::failed, {static_cast<std::uint64_t>(rank)}, {letters.begin(), letters.end()}};
}

}  // namespace filch::mpi::detail
