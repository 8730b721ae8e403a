#include "filch/mpi/communicator.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <optional>
#include <utility>
#include <vector>

#include "cores.hpp"
#include "dealer.hpp"
#include "filch/errors.hpp"
#include "member.hpp"

namespace filch::mpi {
namespace {

bool mpi_is_running() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

void require_mpi() {
  if (!mpi_is_running()) {
    throw std::logic_error("filch::mpi is used before MPI_Init_thread or after MPI_Finalize");
  }
  // Any thread may ask these two, at any level.
  int level = 0;
  int is_main = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  if (level < MPI_THREAD_SERIALIZED && is_main == 0) {
    throw std::logic_error(
        "filch::mpi: below MPI_THREAD_SERIALIZED, only the thread that initialized MPI may call "
        "it");
  }
}

struct ending {
  detail::message verdict;
  std::exception_ptr own_error;
};

}  // namespace

remote_error::remote_error(int rank, std::string_view message)
    : std::runtime_error("rank " + std::to_string(rank) + ": " + std::string(message)),
      rank_(rank) {}

struct communicator::state {
  state() = default;
  state(const state&) = delete;
  state& operator=(const state&) = delete;
  ~state() {
    if (ranks != MPI_COMM_NULL && mpi_is_running()) MPI_Comm_free(&ranks);
  }

  // A rank that cannot even pass messages ends the job, since the others would wait for ever.
  ending take_part(const detail::loop& work) noexcept {
    // MPI's own waits spin, which would take a core from the pool.
    constexpr std::chrono::microseconds least_rest{20};
    constexpr std::chrono::microseconds most_rest{1000};

    detail::channel post(ranks);
    std::optional<detail::dealer> dealer;
    if (rank == detail::dealer_rank) dealer.emplace(work, post, *threads, pool_sizes);
    detail::member me(work, post, rank, *threads);
    for (auto rest = least_rest; !me.verdict();) {
      const bool worked = me.poll();
      if ((dealer && dealer->poll()) || worked) {
        rest = least_rest;
      } else {
        me.rest(rest);
        rest = std::min(rest + rest / 4, most_rest);
      }
    }
    return {std::move(*me.verdict()), me.error() || !dealer ? me.error() : dealer->error()};
  }

  MPI_Comm ranks = MPI_COMM_NULL;
  int rank = 0;
  int size = 0;
  std::optional<filch::pool> threads;
  std::vector<int> pool_sizes;  // of each rank, as they were made
  std::atomic<bool> in_loop{false};
};

communicator::communicator(const filch::detail::pool_options_view& given, MPI_Comm ranks)
    : state_(std::make_unique<state>()) {
  require_mpi();
  int between_groups = 0;
  if (ranks != MPI_COMM_NULL) MPI_Comm_test_inter(ranks, &between_groups);
  if (ranks == MPI_COMM_NULL || between_groups != 0) {
    throw std::invalid_argument("filch::mpi: the communicator is null or an intercommunicator");
  }
  state& self = *state_;
  // The one call under the user's error handler, which may return.
  if (MPI_Comm_dup(ranks, &self.ranks) != MPI_SUCCESS) {
    self.ranks = MPI_COMM_NULL;
    throw std::runtime_error("filch::mpi: MPI could not duplicate the communicator");
  }
  MPI_Comm_set_errhandler(self.ranks, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(self.ranks, &self.rank);
  MPI_Comm_size(self.ranks, &self.size);

  pool_options options = given.take();
  const placement asked = options.placement;
  options = detail::with_share_of_host(std::move(options), self.ranks);
  std::exception_ptr error;
  try {
    // Narrowing a placement to this rank's share must not hide what was wrong with it.
    if (options.placement != asked) self.threads.emplace(pool_options{.placement = asked});
    self.threads.emplace(std::move(options));
  } catch (...) {
    error = std::current_exception();
  }
  std::vector<int>& sizes = self.pool_sizes;
  sizes.resize(static_cast<std::size_t>(self.size));
  const int mine = error ? 0 : static_cast<int>(self.threads->size());
  MPI_Allgather(&mine, 1, MPI_INT, sizes.data(), 1, MPI_INT, self.ranks);
  if (error) std::rethrow_exception(error);
  if (const auto failed = std::ranges::find(sizes, 0); failed != sizes.end()) {
    throw remote_error(static_cast<int>(failed - sizes.begin()), "its pool could not be made");
  }
}

communicator::~communicator() = default;

int communicator::rank() const noexcept { return state_->rank; }

int communicator::size() const noexcept { return state_->size; }

filch::pool& communicator::pool() noexcept { return *state_->threads; }

void detail::loop::run(communicator& ranks, receiver result) const {
  communicator::state& self = *ranks.state_;
  require_mpi();
  // Relaxed: it only catches a misuse, and orders nothing.
  if (self.in_loop.exchange(true, std::memory_order_relaxed)) {
    throw std::logic_error("filch::mpi: a communicator runs one loop at a time; nest filch's own");
  }
  auto [verdict, own_error] = self.take_part(*this);
  self.in_loop.store(false, std::memory_order_relaxed);

  if (own_error) std::rethrow_exception(own_error);
  const auto culprit = static_cast<int>(verdict.values[0]);
  switch (verdict.what) {
    case verb::failed:
      throw remote_error(culprit, unpack<std::string>(verdict.payload));
    case verb::cancelled:
      throw cancelled();
    case verb::mismatch:
      throw std::invalid_argument("filch::mpi: ranks 0 and " + std::to_string(culprit) +
                                  " differ in the loop's bounds, grain or type of value");
    default:
      result(verdict.payload);
  }
}

}  // namespace filch::mpi
