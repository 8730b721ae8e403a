// The ranks that a loop is spread over, each with a pool.
#pragma once

#include <mpi.h>

#include <memory>
#include <stdexcept>
#include <stop_token>
#include <string_view>

#include "filch/count.hpp"
#include "filch/pool.hpp"

namespace filch::mpi {

namespace detail {
struct loop;
}

/// What the other ranks throw when the work of one has thrown.
class remote_error : public std::runtime_error {
 public:
  remote_error(int rank, std::string_view message);

  /// Where the exception was thrown.
  [[nodiscard]] int rank() const noexcept { return rank_; }

 private:
  int rank_;
};

struct loop_options {
  /// The range is cut only at multiples of this many items. 0 takes the same default as on one
  /// process.
  count grain{};
  /// A stop on any rank makes the call throw `cancelled` on all.
  std::stop_token stop{};
};

/// A copy of an MPI communicator, and this rank's pool. Every rank must make it, run the same
/// loops on it in the same order, and destroy it. Only the calling thread calls MPI.
class communicator {
 public:
  /// Unless `options` or `FILCH_THREADS` gives a size, the ranks of a host share out its CPUs.
  explicit communicator(MPI_Comm ranks = MPI_COMM_WORLD, pool_options options = {})
      : communicator(filch::detail::pool_options_view(options), ranks) {}
  /// May follow `MPI_Finalize`.
  ~communicator();

  communicator(const communicator&) = delete;
  communicator& operator=(const communicator&) = delete;

  [[nodiscard]] int rank() const noexcept;
  [[nodiscard]] int size() const noexcept;

  /// Where this rank runs its chunks, and the loops nested in them.
  [[nodiscard]] filch::pool& pool() noexcept;

 private:
  friend struct detail::loop;
  struct state;

  communicator(const filch::detail::pool_options_view& given, MPI_Comm ranks);

  std::unique_ptr<state> state_;
};

}  // namespace filch::mpi
