#include "report/advice.hpp"

#include <array>

namespace cli::report {
namespace {

struct entry {
  remedy what;
  std::string_view api;  // empty for any that has had no entry of its own
  std::string_view text;
};

using enum remedy;

constexpr auto entries = std::to_array<entry>({
    {share_serial_code, "openmp",
     "Put its loops under omp parallel for, or run it beside other work in omp sections or as an "
     "omp task."},
    {share_serial_code, "rayon",
     "Turn its loops into parallel iterators, or run it beside other work with rayon::join."},
    {share_serial_code, "std", "Give its algorithms std::execution::par too."},
    {share_serial_code, "", "Run it in parallel, or beside other work as a task."},

    {name_serial_code, "c++", "To narrow it down, name its parts with filch::zone."},
    {name_serial_code, "c",
     "To narrow it down, name its parts with filch_zone_begin and filch_zone_end."},
    {name_serial_code, "rust", "To narrow it down, name its parts with filch::zone."},

    {split_long_pieces, "openmp",
     "Split the longest iterations or tasks, as with collapse or taskloop, or put them first."},
    {split_long_pieces, "rayon",
     "Split the longest items with a parallel iterator inside them. If a run of items is slow, "
     "call with_max_len."},
    {split_long_pieces, "std",
     "Split the longest elements, with a parallel algorithm inside them."},
    {split_long_pieces, "",
     "Split the longest pieces, with a loop or a join inside them, or start them first."},

    {lift_thread_limit, "openmp", "Drop or raise its num_threads clause, or its if clause."},
    {lift_thread_limit, "", "Raise its max_threads, or run other work beside it."},

    {stop_fixed_slices, "openmp",
     "Give the loop schedule(dynamic) or schedule(guided), or add nowait if the next one does not "
     "need it."},
    {stop_fixed_slices, "c", "Use FILCH_SCHEDULE_ADAPTIVE, which lets idle threads steal."},
    {stop_fixed_slices, "rust", "Use Loop::adaptive, which lets idle threads steal."},
    {stop_fixed_slices, "", "Use the default schedule, which lets idle threads steal."},

    {lower_grain, "std", "Split the longest elements, with a parallel algorithm inside them."},
    {lower_grain, "", "Lower its grain, so that there are more pieces to share."},

    {merge_tasks, "openmp",
     "Give each task more to do, as with a final or if clause, or replace them with one taskloop."},
    {merge_tasks, "rayon",
     "Give each spawn more to do, or replace them with one parallel iterator."},
    {merge_tasks, "c", "Give each task more to do, or replace them with one filch_parallel_for."},
    {merge_tasks, "", "Give each task more to do, or replace them with one parallel_for."},

    {stop_forking, "rayon",
     "Call with_min_len, make an outer iterator the parallel one, or stop calling join below some "
     "size."},
    {stop_forking, "std", "Drop std::execution::par for small ranges."},
    {stop_forking, "", "Stop forking below some size, and call a plain function there."},

    {raise_grain, "openmp",
     "Raise the chunk size, as in schedule(dynamic, 64), or use schedule(guided)."},
    {raise_grain, "", "Raise its grain, or use the default schedule, which sizes chunks itself."},

    {merge_loops, "openmp",
     "Merge these regions, move omp parallel for to an outer loop, or give it an if clause for "
     "small sizes."},
    {merge_loops, "std", "Merge these calls, or give std::execution::par to an outer one."},
    {merge_loops, "", "Merge these loops, or make an outer loop the parallel one."},

    {ease_lock, "openmp",
     "Do less while holding it, or replace it with a reduction clause, omp atomic or a copy for "
     "each thread."},
    {ease_lock, "rayon",
     "Do less while holding it, split it into several locks, or gather results with fold and "
     "reduce."},
    {ease_lock, "std",
     "Do less while holding it, split it into several locks, or gather results with "
     "std::transform_reduce."},
    {ease_lock, "c",
     "Do less while holding it, split it into several locks, or gather results with "
     "filch_parallel_fold."},
    {ease_lock, "",
     "Do less while holding it, split it into several locks, or gather results with "
     "parallel_reduce."},

    {move_sleep, "c++", "Move I/O out of the parallel work, or wrap it in filch::blocking."},
    {move_sleep, "rust", "Move I/O out of the parallel work, or wrap it in filch::blocking."},
    {move_sleep, "c", "Move I/O out of the parallel work, or wrap it in filch_blocking."},
    {move_sleep, "", "Move I/O out of the parallel work, or use more threads than cores."},

    {use_fewer_threads, "openmp", "Leave the team at its default size"},
    {use_fewer_threads, "", "Leave the pool at its default size"},

    {use_one_pool, "openmp", "Start regions from one thread at a time, and do not nest them."},
    {use_one_pool, "", "Use one pool, and run the program's own threads as its tasks."},
});

}  // namespace

std::string advice_for(remedy what, std::string_view api) {
  for (const entry& each : entries) {
    if (each.what == what && (each.api == api || each.api.empty())) return std::string{each.text};
  }
  return "";
}

std::string threads_variable(std::string_view api) {
  if (api == "openmp") return "OMP_NUM_THREADS";
  return api == "rayon" ? "RAYON_NUM_THREADS" : "FILCH_THREADS";
}

}  // namespace cli::report
