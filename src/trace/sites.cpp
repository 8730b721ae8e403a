// Puts the sites and locks of all threads in one table each, under the names that debug information
// gives them.
#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "trace/locate.hpp"
#include "trace/profile.hpp"

namespace filch::detail::trace {
namespace {

// A fork's name comes as a signature that ends `[with F = f()::<lambda()>]` from GCC, and
// `[F = (lambda at file:line:column)]` from Clang.
void read_signature(profile::site& fork) {
  const std::string signature = std::exchange(fork.name, {});
  std::string_view text = signature;
  if (const std::size_t start = text.find("F = "); start != text.npos && text.ends_with(']')) {
    text = text.substr(start + 4, text.size() - start - 5);
  }
  constexpr std::string_view lambda = "(lambda at ";
  if (const std::size_t start = text.find(lambda); start != text.npos) {
    std::string_view place = text.substr(start + lambda.size());
    place = place.substr(0, place.rfind(':'));
    const std::size_t colon = place.rfind(':');
    std::from_chars(place.data() + (colon + 1), place.data() + place.size(), fork.line);
    fork.file = place.substr(0, colon);
  } else {
    fork.name = text.substr(0, text.rfind("::<lambda"));
  }
}

std::string_view api_name(api through, const location& found) {
  if (through == api::openmp) return "openmp";
  if (through == api::rayon) return "rayon";
  if (through == api::cpp) return "c++";
  if (found.is_standard_algorithm) return "std";
  return found.is_rust ? "rust" : "c";
}

void add_location(profile::site& place, location found) {
  place.function = std::move(found.function);
  if (!place.file.empty()) return;
  place.file = std::move(found.file);
  place.line = found.line;
  place.module = std::move(found.module);
}

using site_identity =
    std::tuple<kind, std::uint32_t, std::uintptr_t, std::string_view, std::string_view>;

site_identity identity(const site& each) {
  return {each.kind, each.line, reinterpret_cast<std::uintptr_t>(each.code), each.name, each.file};
}

class site_merger {
 public:
  site_merger(std::deque<thread_log>& threads, profile& out) : threads_(threads), out_(out) {}

  void run() {
    // Only the thread that met a site first can have had its maker on the stack.
    for (const thread_log& log : threads_) {
      for (const site& each : log.sites) {
        const site*& first = originals_[identity(each)].first;
        if (first == nullptr || each.first_seen < first->first_seen) first = &each;
      }
    }
    std::vector<std::vector<row>> sites;
    sites.reserve(threads_.size());
    for (const thread_log& log : threads_) sites.push_back(add_sites(log));
    const std::vector<std::vector<row>> locks = add_locks(sites);
    for (std::size_t thread = 0; thread < threads_.size(); ++thread) {
      renumber(threads_[thread], sites[thread], locks[thread]);
    }
  }

 private:
  struct original {
    const site* first = nullptr;
    row merged = none;
  };

  // One lock, with its readers apart. Beyond the limit, all that are taken in one place.
  struct one_lock {
    profile::lock total;
    nanoseconds heaviest = -1;  // the use that gave it its site
    row merged = none;
  };
  using lock_key = std::tuple<std::uintptr_t, lock_kind, row>;

  row merged_row(profile::site next) {
    const auto [known, is_new] = rows_.try_emplace(
        {next.kind, next.line, next.file, next.name, next.file.empty() ? next.module : ""});
    if (is_new) known->second = append(out_.sites, std::move(next));
    return known->second;
  }

  row describe(const site& each) {
    profile::site place{each.kind, each.name, each.file, each.line};
    if (each.kind == kind::fork && each.through == api::cpp) read_signature(place);
    const bool is_barrier = each.through == api::openmp && each.kind == kind::loop;
    location found = locator_.find(is_barrier ? locator_.in_own_file(each.code) : each.code,
                                   each.stack, each.through);
    place.api = api_name(each.through, found);
    add_location(place, std::move(found));
    return merged_row(std::move(place));
  }

  std::vector<row> add_sites(const thread_log& log) {
    std::vector<row> rows;
    for (const site& each : log.sites) {
      original& known = originals_[identity(each)];
      if (known.merged == none) known.merged = describe(*known.first);
      rows.push_back(known.merged);
      profile::site& sum = at(out_.sites, known.merged);
      sum.limit = std::max(sum.limit, each.limit);
      sum.summed_calls += each.summed_calls;
      sum.summed_work += each.summed_work;
    }
    return rows;
  }

  // None for one of filch's own.
  row watched_site(const thread_log& log, const lock_use& use) {
    const lock_stack stack = use.stack != none ? at(log.lock_stacks, use.stack) : lock_stack{};
    const auto [known, is_new] = watched_.try_emplace({use.caller, stack}, none);
    if (!is_new) return known->second;
    location found = locator_.find(use.caller, stack, api::cpp);
    if (found.is_in_core) return none;
    profile::site place{.kind = kind::lock, .api = found.is_rust ? "rust" : "c++"};
    add_location(place, std::move(found));
    return known->second = merged_row(std::move(place));
  }

  static void add_totals(profile::lock& sum, const auto& more) noexcept {
    sum.acquisitions += more.acquisitions;
    sum.contended += more.contended;
    sum.wait += more.wait;
    sum.hold += more.hold;
  }

  // A lock is known by the place that holds it most. Those of one place share a row.
  std::vector<std::vector<row>> add_locks(const std::vector<std::vector<row>>& sites) {
    std::map<lock_key, one_lock> apart;
    std::vector<std::vector<const one_lock*>> lock_of_use(threads_.size());
    for (std::size_t thread = 0; thread < threads_.size(); ++thread) {
      for (const lock_use& use : threads_[thread].locks) {
        const bool is_named = use.site != none;
        const row site =
            is_named ? at(sites[thread], use.site) : watched_site(threads_[thread], use);
        one_lock* lock = nullptr;
        if (site != none && use.acquisitions + use.contended != 0) {
          const bool is_apart =
              use.address == nullptr || (is_named && use.kind == lock_kind::mutex);
          lock = &apart[{reinterpret_cast<std::uintptr_t>(use.address), use.kind,
                         is_apart ? site : none}];
          add_totals(lock->total, use);
          if (use.hold + use.wait > lock->heaviest) {
            lock->heaviest = use.hold + use.wait;
            lock->total.site = site;
          }
        }
        lock_of_use[thread].push_back(lock);
      }
    }

    std::map<std::pair<row, lock_kind>, row> rows;
    for (auto& [which, lock] : apart) {
      const auto [address, kind, unused] = which;
      const auto [known, is_new] = rows.try_emplace({lock.total.site, kind});
      if (is_new) known->second = append(out_.locks, {.site = lock.total.site, .kind = kind});
      profile::lock& sum = at(out_.locks, lock.merged = known->second);
      add_totals(sum, lock.total);
      ++sum.mutexes;
      if (address != 0 && kind != lock_kind::read_lock) {
        sum.busiest_hold = std::max(sum.busiest_hold, lock.total.hold);
      }
    }

    std::vector<std::vector<row>> merged;
    for (const auto& locks : lock_of_use) {
      std::vector<row>& own = merged.emplace_back();
      for (const one_lock* each : locks) own.push_back(each != nullptr ? each->merged : none);
    }
    return merged;
  }

  static void renumber(thread_log& log, const std::vector<row>& sites,
                       const std::vector<row>& locks) {
    const auto change = [](row& index, const std::vector<row>& rows) {
      if (index != none) index = at(rows, index);
    };
    for (event& each : log.events) change(each.site, sites);
    for (tally& each : log.tallies) {
      for (row* site : {&each.fork_site, &each.summed_site, &each.spawn_site}) change(*site, sites);
      change(each.lock, locks);
    }
    for (lock_span& each : log.lock_spans) change(each.lock, locks);
    std::erase_if(log.lock_spans, [](const lock_span& each) { return each.lock == none; });
  }

  std::deque<thread_log>& threads_;
  profile& out_;
  locator locator_;
  std::map<site_identity, original> originals_;
  std::map<std::pair<const void*, lock_stack>, row> watched_;
  std::map<std::tuple<kind, std::uint32_t, std::string, std::string, std::string>, row> rows_;
};

}  // namespace

void merge_sites(std::deque<thread_log>& threads, profile& out) { site_merger(threads, out).run(); }

}  // namespace filch::detail::trace
