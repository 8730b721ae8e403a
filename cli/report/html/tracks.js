// The events, arranged so that drawing costs a search for each pixel, however many there are.

/** The first index from `low` at which the rising `values` exceed `limit`, or their length. */
function firstAbove(values, limit, low = 0) {
  // Callers move from left to right, so the answer is usually near: gallop, then halve.
  let high = low;
  for (let step = 1; high < values.length && values[high] <= limit; step *= 2) {
    low = high + 1;
    high += step;
  }
  high = Math.min(high, values.length);
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] > limit) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** A set of moments, as intervals in order. */
class Cover {
  begin = [];
  end = [];
  before = [0]; // The total length of the intervals before each, and at last of all.

  /** Intervals must be added in the order in which they begin. They may overlap. */
  add(begin, end) {
    const last = this.end.length - 1;
    if (last >= 0 && begin <= this.end[last]) {
      this.before[last + 1] += Math.max(0, end - this.end[last]);
      this.end[last] = Math.max(end, this.end[last]);
    } else if (end > begin) {
      this.begin.push(begin);
      this.end.push(end);
      this.before.push(this.before[last + 1] + end - begin);
    }
  }

  get length() {
    return this.before.at(-1);
  }

  /** Adds to each of `shares` how much of its equal part of the time `from` to `to` is covered. */
  addShares(shares, from, to) {
    const step = (to - from) / shares.length;
    let previous = 0;
    for (let edge = 0, i = 0; edge <= shares.length; edge++) {
      const time = from + edge * step;
      i = firstAbove(this.end, time, i);
      const covered =
        this.before[i] + (i < this.end.length ? Math.max(0, time - this.begin[i]) : 0);
      if (edge > 0) shares[edge - 1] += (covered - previous) / step;
      previous = covered;
    }
  }
}

/** The bars of one thread at one depth. They do not overlap. */
class Lane {
  begin = [];
  end = [];
  label = [];
  doing = [];

  /** The bar at `time`, or else one within `slack` of it, or -1. */
  at(time, slack) {
    const next = firstAbove(this.end, time);
    if (this.begin[next] <= time + slack) return next;
    return this.end[next - 1] >= time - slack ? next - 1 : -1;
  }
}

class Thread {
  lanes = [];
  matches = new Cover();
  open = true;
  top = 0;

  /** `rows` has five numbers a bar: time since the last began, length, depth, label, activity. */
  constructor(name, rows, activityCount) {
    this.name = name;
    /** For each activity, when it is that of the innermost bar. */
    this.states = Array.from({ length: activityCount }, () => new Cover());
    const enclosing = [];
    let settled = 0;
    const settleUntil = (time) => {
      while (enclosing.length > 0) {
        const { end, doing } = enclosing.at(-1);
        this.states[doing].add(settled, Math.min(end, time));
        if (end > time) break;
        settled = Math.max(settled, end);
        enclosing.pop();
      }
      settled = time;
    };
    for (let i = 0, begin = 0; i < rows.length; i += 5) {
      begin += rows[i];
      const end = begin + rows[i + 1];
      const doing = rows[i + 4];
      while (this.lanes.length <= rows[i + 2]) this.lanes.push(new Lane());
      const lane = this.lanes[rows[i + 2]];
      lane.begin.push(begin);
      lane.end.push(end);
      lane.label.push(rows[i + 3]);
      lane.doing.push(doing);
      settleUntil(begin);
      enclosing.push({ end, doing });
    }
    settleUntil(Infinity);
  }

  /** Sets `matches` to the bars whose label is `wanted`. Returns their count and the longest. */
  match(wanted) {
    const found = [];
    let longest = null;
    this.lanes.forEach(({ begin, end, label }, depth) => {
      for (let i = 0; i < label.length; i++) {
        if (!wanted[label[i]]) continue;
        const bar = { thread: this, depth, begin: begin[i], length: end[i] - begin[i] };
        found.push(bar);
        if (!longest || bar.length > longest.length) longest = bar;
      }
    });
    this.matches = new Cover();
    found.sort((a, b) => a.begin - b.begin);
    for (const { begin, length } of found) this.matches.add(begin, begin + length);
    return { count: found.length, longest };
  }
}

/** Steals in the order in which they were taken. `rows` has three numbers for each. */
function stealsOf(rows) {
  const all = [];
  for (let i = 0; i < rows.length; i += 3) {
    all.push({ taken: rows[i], from: rows[i + 1], to: rows[i + 2] });
  }
  all.sort((a, b) => a.taken - b.taken);
  return { all, times: all.map((steal) => steal.taken) };
}
