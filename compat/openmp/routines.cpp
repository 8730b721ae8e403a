// The `omp_` routines that ask about the regions round a task, or set its controls.
#include <chrono>
#include <ctime>
#include <numeric>

#include "fortran.hpp"
#include "region.hpp"

namespace filch::openmp {
namespace {

controls& icv() noexcept { return self().current->icv; }
const region_plan& plan() noexcept { return self().home.plan; }

const member* ancestor_at(int level) noexcept {
  const member* each = &self();
  while (each != nullptr && each->home.plan.level != level) each = each->home.plan.parent;
  return each;
}

std::span<const int> place_at(int number) noexcept {
  const std::vector<place>& places = environment().places;
  const auto index = static_cast<std::size_t>(number);
  return index < places.size() ? places[index] : std::span<const int>{};
}

template <class T>
void list_partition(T* numbers) noexcept {
  const position& where = self().where;
  std::iota(numbers, numbers + where.count, static_cast<T>(where.first));
}

template <class T>
void get_schedule(std::int32_t* kind, T* chunk) noexcept {
  *kind = static_cast<std::int32_t>(icv().schedule & ~sched::monotonic);
  *chunk = icv().chunk;
}

}  // namespace

// ---- Teams and nesting. A thread that has not used OpenMP yet need not begin to for these.

FILCH_ROUTINE(int, omp_get_thread_num) {
  return this_member != nullptr ? static_cast<int>(this_member->index) : 0;
}
FILCH_ROUTINE(int, omp_get_num_threads) {
  return this_member != nullptr ? static_cast<int>(plan().size) : 1;
}
FILCH_ROUTINE(int, omp_get_level) { return this_member != nullptr ? plan().level : 0; }
FILCH_ROUTINE(int, omp_get_active_level) {
  return this_member != nullptr ? plan().active_level : 0;
}
FILCH_ROUTINE(int, omp_in_parallel) { return omp_get_active_level() > 0 ? 1 : 0; }

FILCH_ROUTINE_OF(int, omp_get_ancestor_thread_num, level) {
  const member* const ancestor = ancestor_at(level);
  return ancestor != nullptr ? static_cast<int>(ancestor->index) : -1;
}
FILCH_ROUTINE_OF(int, omp_get_team_size, level) {
  const member* const ancestor = ancestor_at(level);
  return ancestor != nullptr ? static_cast<int>(ancestor->home.plan.size) : -1;
}

FILCH_ROUTINE(int, omp_in_final) { return self().current->is_final ? 1 : 0; }
FILCH_ROUTINE(int, omp_in_explicit_task) { return self().current->depth != 0 ? 1 : 0; }
FILCH_ROUTINE(int, omp_get_team_num) { return plan().team_number; }
FILCH_ROUTINE(int, omp_get_num_teams) { return plan().teams; }

// ---- A task's controls.

FILCH_ROUTINE_OF(void, omp_set_num_threads, threads) { icv().threads = std::max(threads, 1); }
FILCH_ROUTINE(int, omp_get_max_threads) { return icv().threads; }
FILCH_ROUTINE(int, omp_get_thread_limit) { return icv().thread_limit; }
FILCH_ROUTINE_OF(void, omp_set_dynamic, is_dynamic) { icv().is_dynamic = is_dynamic != 0; }
FILCH_ROUTINE(int, omp_get_dynamic) { return icv().is_dynamic ? 1 : 0; }
FILCH_ROUTINE_OF(void, omp_set_default_device, device) { icv().device = std::max(device, 0); }
FILCH_ROUTINE(int, omp_get_default_device) { return icv().device; }

FILCH_ROUTINE(int, omp_get_supported_active_levels) { return supported_active_levels; }
FILCH_ROUTINE(int, omp_get_max_active_levels) { return icv().max_active_levels; }
FILCH_ROUTINE_OF(void, omp_set_max_active_levels, levels) {
  if (levels < 0) return;
  icv().max_active_levels = static_cast<std::uint8_t>(std::min(levels, supported_active_levels));
}
FILCH_ROUTINE_OF(void, omp_set_nested, nests) {
  omp_set_max_active_levels(nests != 0 ? INT_MAX : std::min(omp_get_max_active_levels(), 1));
}
FILCH_ROUTINE(int, omp_get_nested) {
  return omp_get_max_active_levels() > std::max(omp_get_active_level(), 1) ? 1 : 0;
}

FILCH_ENTRY void omp_set_schedule(unsigned kind, int chunk) noexcept {
  set_schedule(icv(), kind, chunk);
}
FILCH_ENTRY void omp_set_schedule_(const unsigned* kind, const std::int32_t* chunk) noexcept {
  omp_set_schedule(*kind, *chunk);
}
FILCH_ENTRY void omp_set_schedule_8_(const unsigned* kind, const std::int64_t* chunk) noexcept {
  omp_set_schedule(*kind, narrow(*chunk));
}

FILCH_ENTRY void omp_get_schedule(unsigned* kind, int* chunk) noexcept {
  *kind = icv().schedule;
  *chunk = icv().chunk;
}
FILCH_ENTRY void omp_get_schedule_(std::int32_t* kind, std::int32_t* chunk) noexcept {
  get_schedule(kind, chunk);
}
FILCH_ENTRY void omp_get_schedule_8_(std::int32_t* kind, std::int64_t* chunk) noexcept {
  get_schedule(kind, chunk);
}

// ---- The process.

FILCH_ROUTINE(int, omp_get_cancellation) { return environment().may_cancel ? 1 : 0; }
FILCH_ROUTINE(int, omp_get_max_task_priority) { return environment().max_task_priority; }
FILCH_ROUTINE(int, omp_get_max_teams) { return environment().teams; }
FILCH_ROUTINE(int, omp_get_teams_thread_limit) { return environment().teams_thread_limit; }
FILCH_ROUTINE_OF(void, omp_set_num_teams, teams) {
  if (teams >= 0) environment().teams = teams;
}
FILCH_ROUTINE_OF(void, omp_set_teams_thread_limit, limit) {
  if (limit >= 0) environment().teams_thread_limit = limit;
}
FILCH_ROUTINE_OF(void, omp_display_env, /*is_verbose*/) { display(environment()); }

// Programs size their teams by it, so it keeps to the container's quota.
FILCH_ROUTINE(int, omp_get_num_procs) {
  const settings& process = environment();
  const place cpus = process.places.empty() ? cpus_of_this_thread() : cpus_at_start();
  return static_cast<int>(std::clamp<std::size_t>(cpus.size(), 1, process.quota));
}

FILCH_ROUTINE(double, omp_get_wtime) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}
FILCH_ROUTINE(double, omp_get_wtick) {
  timespec tick{};
  clock_getres(CLOCK_MONOTONIC, &tick);
  return static_cast<double>(tick.tv_sec) + 1e-9 * static_cast<double>(tick.tv_nsec);
}

FILCH_ENTRY int omp_pause_resource_all(int /*kind*/) noexcept {
  if (omp_get_level() != 0) return -1;
  release_teams();
  return 0;
}
FILCH_ENTRY int omp_pause_resource(int kind, int device) noexcept {
  return is_host(device) ? omp_pause_resource_all(kind) : -1;
}
FILCH_ENTRY int omp_pause_resource_all_(const int* kind) noexcept {
  return omp_pause_resource_all(*kind);
}
FILCH_ENTRY int omp_pause_resource_(const int* kind, const int* device) noexcept {
  return omp_pause_resource(*kind, *device);
}

// ---- Places.

FILCH_ROUTINE(int, omp_get_proc_bind) { return static_cast<int>(plan().inner_policy); }
FILCH_ROUTINE(int, omp_get_num_places) { return static_cast<int>(environment().places.size()); }
FILCH_ROUTINE(int, omp_get_partition_num_places) { return static_cast<int>(self().where.count); }
FILCH_ROUTINE(int, omp_get_place_num) {
  return self().where.count != 0 ? static_cast<int>(self().where.place) : -1;
}
FILCH_ROUTINE_OF(int, omp_get_place_num_procs, number) {
  return static_cast<int>(place_at(number).size());
}

FILCH_ENTRY void omp_get_place_proc_ids(int number, int* cpus) noexcept {
  std::ranges::copy(place_at(number), cpus);
}
FILCH_ENTRY void omp_get_place_proc_ids_(const std::int32_t* number, std::int32_t* cpus) noexcept {
  std::ranges::copy(place_at(*number), cpus);
}
FILCH_ENTRY void omp_get_place_proc_ids_8_(const std::int64_t* number,
                                           std::int64_t* cpus) noexcept {
  std::ranges::copy(place_at(narrow(*number)), cpus);
}

FILCH_ENTRY void omp_get_partition_place_nums(int* numbers) noexcept { list_partition(numbers); }
FILCH_ENTRY void omp_get_partition_place_nums_(std::int32_t* numbers) noexcept {
  list_partition(numbers);
}
FILCH_ENTRY void omp_get_partition_place_nums_8_(std::int64_t* numbers) noexcept {
  list_partition(numbers);
}

}  // namespace filch::openmp
