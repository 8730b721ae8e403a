#include "report/caveats.hpp"

#include <algorithm>
#include <string>

#include "common/text.hpp"
#include "report/wording.hpp"

namespace cli::report {
namespace {

/// The work in loops of that schedule whose slices were each timed as one.
double work_in_whole_slices(const work_graph& graph, std::string_view schedule) {
  const trace& t = graph.recording();
  double work = 0;
  std::vector<bool> is_sampled(t.sites.size());
  for (row i = 0; i < t.loops.size(); ++i) {
    if (t.loops[i].schedule == schedule && t.loops[i].items > t.workers &&
        graph.loops().chunks(i) <= t.workers) {
      work += graph.loops().total(i);
      if (t.loops[i].site != none) is_sampled[t.loops[i].site] = true;
    }
  }
  for (row site = 0; site < t.sites.size(); ++site)
    work += is_sampled[site] ? graph.summed_work(site) : 0;
  return work;
}

class judge {
 public:
  judge(const evidence& known, analysis& a) : known_{known}, t_{known.graph.recording()}, a_{a} {}

  void run() {
    check_coverage();
    check_time();
    check_model();
    give_verdict();
    describe_curve();
  }

 private:
  void say(std::string caveat) { a_.caveats.push_back(std::move(caveat)); }

  /// With this caveat, finding no fault does not show that there is none.
  void doubt(std::string caveat, const char* in_short) {
    say(std::move(caveat));
    if (doubt_.empty()) doubt_ = in_short;
  }

  bool ran_out_of(std::string_view what) const {
    return std::ranges::count(t_.ran_out_of, what) != 0;
  }
  bool has(fault kind) const { return std::ranges::count(a_.findings, kind, &finding::kind) != 0; }

  double total(activity doing) const {
    double sum = 0;
    for (const worker& w : a_.workers) sum += static_cast<double>(w.time(doing));
    return sum;
  }

  void check_coverage() {
    if (ran_out_of("time")) {
      doubt(
          "This is a partial trace: the process ended while a thread was recording, and that "
          "thread is left out.",
          "the trace covers only part of the run");
    } else if (t_.dropped != 0 || t_.complete < t_.duration) {
      const char* cause = "The buffers filled (FILCH_TRACE_EVENTS sets their size)";
      if (ran_out_of("threads")) cause = "The program had more threads than a recording follows";
      if (ran_out_of("memory")) cause = "Memory ran out";
      doubt("This is a partial trace: it covers the first " + time_text(t_.complete) + " of " +
                time_text(t_.duration) + ". " + cause + ", and " + counted(t_.dropped, "event") +
                " did not fit.",
            "the trace covers only part of the run");
    }
    if (t_.signal != 0) {
      say("Signal " + std::to_string(t_.signal) +
          " ended the run, so this is about what it had done by then.");
    }
    if (ran_out_of("mutexes")) {
      say("A thread took more mutexes than a recording tells apart, so a busy one among the later "
          "ones is missing from the prediction.");
    }
    if (ran_out_of("names"))
      say("There were more sites and names than a recording keeps, so some are unnamed.");
  }

  void check_time() {
    if (has(fault::oversubscription)) return;
    const double preempted = total(activity::preempted);
    if (const double share = ratio(preempted, preempted + total(activity::working));
        share >= least_loss) {
      say("The machine was busy: threads spent " + percent(share) +
          " of their time waiting for a core. That is left out of the work and the critical path.");
    }
    const unsigned cores = std::min(a_.threads, a_.cores);
    const double replayed =
        cores == known_.judged.cores ? known_.judged.time : replay(known_.graph, cores).time;
    if (const auto wall = static_cast<double>(a_.wall);
        ratio(wall - preempted - replayed, wall) >= least_loss) {
      doubt("The run took " + time_text(wall) + " and its replay takes " + time_text(replayed) +
                ". The rest is not accounted for: it may have gone on waking threads, on handing "
                "over work or locks, or on recording.",
            "some of the run's time is not accounted for");
    }
    // Sleep that was a wait for other threads is in no node.
    double asleep = 0;
    for (const work_graph::node& n : known_.graph.nodes()) asleep += static_cast<double>(n.asleep);
    if (const double share = ratio(asleep, known_.graph.work()); share >= least_loss) {
      const std::string caveat =
          "Threads were asleep for " + percent(share) +
          " of their time in the program's code, in I/O or in waits that are not filch's. The "
          "replay takes those as lasting the same on any number of cores.";
      if (t_.version > 1) return say(caveat);
      doubt(caveat + " A trace of version 1 counts them as work.",
            "threads slept for a cause that is not known");
    }
    if (known_.sleep.is_taken_for_lock) {
      say("The replay takes the sleep inside parallel work to be waits for one lock. If it is I/O, "
          "more threads would do better than predicted.");
    }
  }

  void check_model() {
    const auto is_mostly = [&](std::string_view schedule) {
      return ratio(work_in_whole_slices(known_.graph, schedule), a_.work) >= least_loss;
    };
    const bool is_as_run = a_.threads == a_.judged_cores;
    if (is_mostly("fixed") && !is_as_run) {
      say("Slices of a fixed loop were timed whole, so the items of each are taken to cost the "
          "same.");
    }
    if (is_mostly("region") && !is_as_run) {
      say("A thread's share of an OpenMP region is timed whole, and taken to divide evenly. An "
          "uneven static loop shows only in a run with that many threads.");
    }
    if (std::ranges::count(t_.loops, "threads", &traced_loop::schedule) != 0) {
      say("for_each_thread is replayed with the threads that it had in this run.");
    }
    const std::string api = main_api(known_.graph);
    if (api == "rayon" && a_.threads > 1) {
      rayon_note_ = " Rayon cut the work for " + counted(a_.threads, "thread") +
                    ", and would cut it finer for more: to look beyond that, record one.";
      if (!is_as_run) say(rayon_note_.substr(1));
    }
    if (a_.threads == 1 && (api == "rayon" || api == "rust")) {
      say("Rust's locks show only when threads wait for them, which one thread never does.");
    } else if (a_.threads == 1 && !t_.has_every_lock) {
      say("One thread never waits for a lock, and pthread locks such as std::mutex were not "
          "recorded. To see their limit, record with: filch run --trace run.json -- ./program");
    }
    if (known_.compared && !known_.compared->unlike_sites.empty()) {
      doubt(capitalized(phrase_for(t_, known_.compared->unlike_sites.front())) +
                " had another number of items in each run, so its work was not compared.",
            "the two runs did different work");
    }
  }

  void give_verdict() {
    const std::string cores = counted(a_.judged_cores, "core");
    if (!a_.findings.empty()) {
      a_.verdict = verdict::faults;
      a_.summary = "Found " + counted(a_.findings.size(), "fault") + " on " + cores + ".";
    } else if (!doubt_.empty()) {
      a_.verdict = verdict::unknown;
      a_.summary = "No verdict: " + doubt_ + ".";
    } else {
      a_.verdict = verdict::healthy;
      a_.summary =
          (a_.threads == 1 ? "No fault found in what one thread can show: nothing would waste "
                           : "No fault found: nothing wastes ") +
          percent(least_loss) + " of " + cores + ".";
    }
  }

  void describe_curve() {
    if (known_.compared) {
      a_.curve_title = "Predicted speed-up";
      a_.curve_note = "Work that grew from " + counted(known_.compared->few_threads, "thread") +
                      " to " + std::to_string(a_.threads) +
                      " is taken to go on growing at that rate. Beyond that, memory bandwidth may "
                      "yet limit work that did not.";
    } else {
      a_.curve_title = "Speed-up at most";
      a_.curve_note =
          "The speed-up is an upper bound. One run cannot show whether work gets dearer with more "
          "threads, "
          "as it does when memory bandwidth is the limit. To find out: filch sweep --report -- "
          "./program";
    }
    if (a_.threads == a_.judged_cores) a_.curve_note += rayon_note_;
    if (ratio(work_in_whole_slices(known_.graph, "region"), a_.work) >= least_loss) {
      a_.curve_note.insert(
          0, "Static OpenMP loops are taken to have iterations enough for any number of cores. ");
    }
  }

  const evidence& known_;
  const trace& t_;
  analysis& a_;
  std::string doubt_;
  std::string rayon_note_;
};

}  // namespace

void weigh_up(const evidence& known, analysis& a) { judge{known, a}.run(); }

}  // namespace cli::report
