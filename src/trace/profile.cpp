// Puts the logs of all threads on one clock and one table of sites.
#include "trace/profile.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <string_view>

#include "platform/platform.hpp"
#include "topology/sizing.hpp"

namespace filch::detail::trace {
namespace {

// A fork's name comes as a signature that ends `[with F = f()::<lambda()>]` from GCC, and
// `[F = (lambda at file:line:column)]` from Clang.
site describe_fork(std::string_view text) {
  if (const std::size_t start = text.find("F = "); start != text.npos && text.ends_with(']')) {
    text = text.substr(start + 4, text.size() - start - 5);
  }
  constexpr std::string_view lambda = "(lambda at ";
  if (const std::size_t start = text.find(lambda); start != text.npos) {
    std::string_view place = text.substr(start + lambda.size());
    place = place.substr(0, place.rfind(':'));
    const std::size_t colon = place.rfind(':');
    std::uint32_t line = 0;
    std::from_chars(place.data() + (colon + 1), place.data() + place.size(), line);
    return {kind::fork, "", std::string(place.substr(0, colon)), line};
  }
  return {kind::fork, std::string(text.substr(0, text.rfind("::<lambda"))), "", 0};
}

class unifier {
 public:
  unifier(const logs& recorded, profile& out) noexcept : recorded_(recorded), out_(out) {}

  [[nodiscard]] nanoseconds time_of(nanoseconds raw) const noexcept {
    return length_of(std::clamp(raw, recorded_.start, std::max(recorded_.start, recorded_.end)) -
                     recorded_.start);
  }

  void add(thread_log& log) {
    std::vector<row> rows;
    rows.reserve(log.sites.size());
    for (const site& each : log.sites) {
      rows.push_back(intern(each.kind == kind::fork ? describe_fork(each.name) : each));
    }
    for (event& each : log.events) {
      each.time = time_of(each.time);
      if (each.site != none) each.site = at(rows, each.site);
      if (each.what == step::tally) rescale(each.first), rescale(each.second);
      if (each.what == step::brief_holds) rescale(each.subject);
    }
    for (lock_span& each : log.lock_spans) {
      each = {at(rows, each.site), each.is_wait, time_of(each.start), time_of(each.end)};
    }
    for (const lock_use& each : log.locks) {
      lock_use& total = mutexes_[{at(rows, each.site), each.address}];
      add_to(total, each);
    }
  }

  void sum_locks() {
    for (auto [which, use] : mutexes_) {
      const auto [site, address] = which;
      if (out_.locks.empty() || out_.locks.back().total.site != site) {
        out_.locks.push_back({{.site = site}});
      }
      use.wait = length_of(use.wait);
      use.hold = length_of(use.hold);
      profile::lock& sum = out_.locks.back();
      add_to(sum.total, use);
      ++sum.mutexes;
      if (address != 0) sum.busiest_hold = std::max(sum.busiest_hold, use.hold);
    }
  }

 private:
  static void add_to(lock_use& total, const lock_use& more) noexcept {
    total.acquisitions += more.acquisitions;
    total.contended += more.contended;
    total.wait += more.wait;
    total.hold += more.hold;
  }

  [[nodiscard]] nanoseconds length_of(nanoseconds raw) const noexcept {
    return static_cast<nanoseconds>(static_cast<double>(raw) * recorded_.clock_rate);
  }

  void rescale(std::uint64_t& length) const noexcept {
    length = static_cast<std::uint64_t>(length_of(static_cast<nanoseconds>(length)));
  }

  row intern(const site& next) {
    const auto [known, is_new] = sites_.try_emplace(next, none);
    if (is_new) known->second = append(out_.sites, next);
    return known->second;
  }

  const logs& recorded_;
  profile& out_;
  std::map<site, row> sites_;
  std::map<std::pair<row, std::uint64_t>, lock_use> mutexes_;
};

}  // namespace

profile make_profile(logs recorded) {
  profile out;
  unifier unify(recorded, out);
  losses dropped = recorded.dropped;
  for (thread_log& log : recorded.threads) {
    unify.add(log);
    dropped = {dropped.count + log.dropped.count, std::min(dropped.first, log.dropped.first)};
    out.workers = std::max(out.workers, log.pool_size);
    if (!log.is_worker) {
      log.name = out.threads.empty() ? "main" : "thread " + std::to_string(out.threads.size());
    }
    out.threads.push_back({log.name, log.is_worker, log.usage});
  }
  unify.sum_locks();
  out.duration = unify.time_of(recorded.end);
  out.complete = unify.time_of(dropped.first);
  out.dropped = dropped.count;
  out.cpus = std::min(platform::count_cpus(), cpu_quota(true));

  cut_into_strands(recorded.threads, out);

  row thread = 0;
  for (const thread_log& log : recorded.threads) {
    for (const lock_span& each : log.lock_spans) {
      if (each.end > at(out.threads, thread).end) continue;
      out.slices.push_back({each.is_wait ? profile::shows::lock_wait : profile::shows::lock_hold,
                            thread, each.site, none, each.start, each.end});
    }
    ++thread;
  }
  return out;
}

}  // namespace filch::detail::trace
