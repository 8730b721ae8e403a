#include "scan/walk.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <filch/pool.hpp>
#include <memory>
#include <utility>

#include "scan/exclusions.hpp"
#include "scan/roots.hpp"
#include "scan/tally.hpp"
#include "scan/trail.hpp"

namespace cli::scan {

/// How the descriptors are shared out.
struct allowance {
  std::size_t trail_length;
  std::size_t half_read;  ///< Large directories whose rest is a job.
};

namespace {

allowance share_handles(runner& threads) {
  // For each thread: its trail, one handle while the trail moves, and a large directory.
  constexpr std::size_t beside_trail = 2;
  constexpr std::size_t least = 2 + beside_trail;
  constexpr std::size_t plenty = 16 + beside_trail;
  const std::size_t handles = reserve_handles((threads.threads() + 1) * plenty);
  if (handles < (threads.threads() + 1) * least) {
    threads.limit_threads(std::max<std::size_t>(handles / least, 2) - 1);
  }
  if (handles < 2 * least) return {1, 0};
  const std::size_t takers = threads.threads() + 1;
  return {handles / takers - beside_trail, takers};
}

}  // namespace

class walker {
 public:
  walker(const request& asked, runner& threads)
      : links_{asked.top > 0 || asked.by_extension || asked.depth},
        asked_{asked},
        threads_{threads},
        allowed_{share_handles(threads)},
        spare_handles_{static_cast<std::ptrdiff_t>(allowed_.half_read)} {}

  result run() && {
    while (start_wave()) {
    }
    for (const std::unique_ptr<worker>& each : workers_) {
      if (each) found_.merge(std::move(each->found));
    }
    result all = std::move(found_).finish();
    all.partial = cut_short_.load(std::memory_order_relaxed);
    return all;
  }

  void perform(job& work, std::size_t thread) {
    if (is_stopped()) return;
    std::unique_ptr<worker>& me = workers_.at(thread);
    if (!me) me = std::make_unique<worker>(*this);
    if (work.half_read) {
      resume(*me, work.place, std::move(work.half_read));
    } else {
      visit(*me, work.place);
    }
  }

 private:
  struct alignas(128) worker {
    explicit worker(walker& all) : path{all.allowed_.trail_length}, found{all.asked_, all.links_} {}

    trail path;
    tally found;
    batch listed;
  };

  // Relaxed: these flags guard no data, and `cut_short_` is read after the jobs are waited for.
  bool is_stopped() {
    if (asked_.stop == nullptr || !asked_.stop->load(std::memory_order_relaxed)) return false;
    cut_short_.store(true, std::memory_order_relaxed);
    return true;
  }

  std::vector<root> find_roots() {
    std::vector<root> roots;
    for (const std::string& path : asked_.roots) {
      if (excluded_.cover_root(path)) continue;
      std::error_code error;
      const status found = directory::current()->stat(path.c_str(), error);
      if (error) {
        found_.fail(top_, path, error);
      } else {
        roots.push_back({path, found});
      }
    }
    return roots;
  }

  bool start_wave() {
    const std::vector<root> wave = roots_.next_wave();
    if (wave.empty() || is_stopped()) return false;
    std::vector<job> jobs;
    for (const root& each : wave) {
      if (each.found.type == kind::directory) {
        jobs.push_back({this, std::make_shared<node>(top_, each.path)});
        jobs.back().place->root_device = each.found.id.device;
      } else {
        found_.add(top_, each.path, each.found);
      }
    }
    threads_.run(std::move(jobs));
    return true;
  }

  /// An entry that has gone was never there; anything else is reported.
  static void fail(worker& me, const node& place, std::error_code error) {
    if (error && !is_gone(error)) me.found.fail(place.parent, place.name, error);
  }

  /// Counts a directory, and reads it.
  void visit(worker& me, const node_ptr& place) {
    const char* const name = place->name.c_str();
    std::error_code error;
    const directory* const parent = me.path.reach(place->parent, error);
    if (parent == nullptr) return fail(me, *place, error);

    // Opening a mount point could mount it, or hang, so this mode looks first.
    std::optional<status> found;
    if (asked_.one_file_system) {
      found = parent->stat(name, error);
      if (!error && found->id.device != place->root_device) {
        if (!roots_.has(found->id)) me.found.count(found->type);
        return;
      }
    }
    directory::handle opened = error ? nullptr : parent->open(name, error);
    if (!opened) return visit_closed(me, place, *parent, error);

    // The open directory gives its status with no second look-up of its name.
    if (!found) found = opened->stat(error);
    if (error) return visit_closed(me, place, *parent, error);
    if (const node* const same = identify(*place, found->id))
      return me.found.skip_loop(place, *same);
    if (!count_directory(me, place, *found)) return;
    place->in_patterns = excluded_.enter(
        place->parent == top_ ? excluded_.start() : place->parent->in_patterns, place->name);
    place->opened = opened;
    me.path.enter(place, opened);
    const directory& inside = *opened;
    read(me, place, inside, std::move(opened), false);
  }

  /// A directory that would not open is unreadable, or gone, or has been replaced.
  void visit_closed(worker& me, const node_ptr& place, const directory& parent,
                    std::error_code cause) {
    if (is_gone(cause)) return;
    std::error_code error;
    const status found = parent.stat(place->name.c_str(), error);
    if (is_gone(error)) return;
    if (!error && found.type != kind::directory) {
      me.found.add(place->parent, place->name, found);
    } else if (count_directory(me, place, found)) {
      fail(me, *place, cause);
    }
  }

  /// False if it is counted elsewhere, as a root.
  bool count_directory(worker& me, const node_ptr& place, const status& found) {
    if (roots_.may_overlap() && place->parent != top_ && !roots_.meet(found.id)) return false;
    me.found.add_directory(place, found.bytes);
    return true;
  }

  void resume(worker& me, const node_ptr& place, directory::handle half_read) {
    std::error_code error;
    const directory* inside = me.path.reach(place, error);
    // Each call on a descriptor writes its count of users, so threads are slow to share one.
    if (inside == nullptr || inside == half_read.get()) {
      directory::handle own = half_read->open(".", error);
      if (!own) own = half_read;
      inside = own.get();
      me.path.enter(place, std::move(own));
    }
    read(me, place, *inside, std::move(half_read), true);
  }

  /// Reads one batch, and makes a job of the rest before it looks at that batch. So a large
  /// directory is shared, while only one batch of it for each thread is ever in memory.
  /// `inside` is in the trail. `is_spare` says that `source` is counted off `spare_handles_`.
  void read(worker& me, const node_ptr& place, const directory& inside, directory::handle source,
            bool is_spare) {
    while (source && !is_stopped()) {
      std::error_code error;
      if (!source->read(me.listed, asked_.listing, error)) {
        source.reset();
        if (is_spare) spare_handles_.fetch_add(1, std::memory_order_relaxed);
      } else if (is_spare || take_spare_handle()) {
        threads_.spawn({this, place, std::exchange(source, nullptr)});
      }
      fail(me, *place, error);
      examine(me, place, inside);
    }
  }

  // Relaxed: it is only a count.
  bool take_spare_handle() {
    if (spare_handles_.fetch_sub(1, std::memory_order_relaxed) > 0) return true;
    spare_handles_.fetch_add(1, std::memory_order_relaxed);
    return false;
  }

  void examine(worker& me, const node_ptr& place, const directory& inside) {
    std::vector<batch::entry>& entries = me.listed.entries;
    excluded_.filter(place->in_patterns, me.listed);
    if (roots_.may_overlap()) roots_.meet(*place->id, me.listed);
    if (asked_.progress != nullptr) {
      asked_.progress->fetch_add(entries.size(), std::memory_order_relaxed);
    }
    // Inodes lie in this order on the disk, and mostly in the kernel's memory too.
    if (!asked_.count_only) {
      std::sort(entries.begin(), entries.end(),
                [](const batch::entry& a, const batch::entry& b) { return a.inode < b.inode; });
    }
    // Directories first, so that other threads have work. The last spawned is the first to run.
    std::for_each(entries.rbegin(), entries.rend(), [&](const batch::entry& each) {
      if (each.type == kind::directory) spawn_below(place, each.name);
    });
    for (const batch::entry& each : entries) {
      if (is_stopped()) return;
      if (each.type != kind::directory) examine(me, place, inside, each);
    }
  }

  void examine(worker& me, const node_ptr& place, const directory& inside,
               const batch::entry& entry) {
    status found;
    std::error_code error;
    if (!asked_.count_only || entry.type == kind::unknown) found = inside.stat(entry.name, error);
    if (is_gone(error)) return;
    if (error) me.found.fail(place, entry.name, error);

    if (found.type == kind::directory) return spawn_below(place, entry.name);
    if (found.type == kind::unknown) {
      found.type = entry.type;
    } else if (asked_.one_file_system && found.id.device != place->root_device) {
      found = {found.type, false, {}, {}};  // A file that is a mount point has no bytes here.
    }
    me.found.add(place, entry.name, found);
  }

  void spawn_below(const node_ptr& parent, const char* name) {
    auto place = std::make_shared<node>(parent, name);
    place->root_device = parent->root_device;
    threads_.spawn({this, std::move(place)});
  }

  hard_links links_;
  const request& asked_;
  runner& threads_;
  const allowance allowed_;
  const exclusions excluded_{asked_.excluded};
  const node_ptr top_ = std::make_shared<node>(nullptr, "");
  tally found_{asked_, links_};
  root_set roots_{find_roots()};
  std::vector<std::unique_ptr<worker>> workers_{filch::max_pool_size + 1};
  std::atomic<std::ptrdiff_t> spare_handles_;
  std::atomic<bool> cut_short_{false};
};

void job::operator()(std::size_t thread) { owner->perform(*this, thread); }

result walk(const request& asked, runner& threads) { return walker{asked, threads}.run(); }

}  // namespace cli::scan
