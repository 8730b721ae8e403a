// What a thread is doing at each moment, such that it adds up to the thread's row of the table.
//
// Bars place some activities exactly. Others are known only as totals over a stretch of work, and
// are spread evenly over it.

const STATE_OF_KIND = {
  lock_wait: "lock_wait",
  spin: "searching",
  park: "parked",
  // Between the bars inside these, the thread is in the scheduler.
  wait: "scheduler",
  loop: "scheduler",
};
const LEAST_LOCK_SHARE = 0.005; // Less would draw a red line along work that hardly waited.

const stateOfKind = (kind) => STATE_OF_KIND[kind] ?? "working";
const coversFor = (...names) => Object.fromEntries(names.map((name) => [name, new Cover()]));
const innermostCovers = () => coversFor("working", "barless", ...Object.values(STATE_OF_KIND));

/**
 * The parts of the mixed stretches that no bar shows. `rows` has six numbers a stretch: start,
 * length, and the time waiting for locks, between summed calls, asleep and preempted.
 * A summed stretch may have no bar at all: that time is added to `claimed`.
 */
function spreadOver(innermost, rows, claimed) {
  const spread = coversFor("lock_wait", "between", "blocked", "preempted");
  for (let i = 0; i < rows.length; i += 6) {
    const [from, length, lockWait, between, blocked, preempted] = rows.slice(i, i + 6);
    const shown = (state) => innermost[state].between(from, from + length);
    const room = shown("working") + shown("barless");
    if (room === 0) continue;
    const brief = lockWait - shown("lock_wait");
    const parts = Object.entries({
      lock_wait: brief < LEAST_LOCK_SHARE * room ? 0 : brief,
      between: between - shown("searching") - shown("parked") - shown("scheduler"),
      blocked,
      preempted,
    }).filter(([, time]) => time > 0);
    const all = Math.max(
      room,
      parts.reduce((sum, [, time]) => sum + time, 0),
    );
    const barless = innermost.barless.partsBetween(from, from + length);
    for (const [begin, end] of barless) claimed.add(begin, end);
    const pieces = [...innermost.working.partsBetween(from, from + length), ...barless];
    for (const [begin, end] of pieces.sort(([a], [b]) => a - b)) {
      for (const [state, time] of parts) spread[state].add(begin, end, time / all);
    }
  }
  return spread;
}

/**
 * For "parked" and each activity but "idle", the covers whose sum it is, each with a factor.
 * `innermost` has the time in which each state is the innermost bar's, and `totals` is the row.
 */
function statesOf(innermost, mixedRows, totals) {
  const claimed = new Cover();
  const spread = spreadOver(innermost, mixedRows, claimed);
  const states = {
    working: [
      [innermost.working, 1],
      [claimed, 1],
      ...Object.values(spread).map((cover) => [cover, -1]),
    ],
    lock_wait: [innermost.lock_wait, spread.lock_wait].map((cover) => [cover, 1]),
    searching: [[innermost.searching, 1]],
    blocked: [[spread.blocked, 1]],
    preempted: [[spread.preempted, 1]],
    parked: [[innermost.parked, 1]],
  };
  // Work and searches too brief for a bar lie in the scheduler's time and between summed calls.
  const missing = (state, room) =>
    room > 0 ? clamp((totals[state] - timeIn(states[state], 0, Infinity)) / room, 0, 1) : 0;
  const { scheduler } = innermost;
  const working = missing("working", scheduler.length);
  const searching = missing("searching", (1 - working) * scheduler.length + spread.between.length);
  states.working.push([scheduler, working]);
  states.searching.push([scheduler, (1 - working) * searching], [spread.between, searching]);
  return states;
}

const timeIn = (terms, from, to) =>
  terms.reduce((sum, [cover, factor]) => sum + factor * cover.between(from, to), 0);

/** The thread's states between two moments, each with its share, the largest first. */
function sharesBetween(thread, from, to) {
  if (to <= from) return [];
  const shares = Object.entries(thread.states).map(([state, terms]) => [
    state,
    timeIn(terms, from, to) / (to - from),
  ]);
  shares.push(["idle", shares.reduce((rest, [, share]) => rest - share, 1)]);
  const matters = ([state, share]) => share >= (state === "lock_wait" ? 1e-6 : 0.005);
  return shares.filter(matters).sort((a, b) => b[1] - a[1]);
}
