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

/** A set of moments, as intervals in order. Each counts for its `weight` of its length. */
class Cover {
  begin = [];
  end = [];
  weight = [];
  before = [0]; // The total of the intervals before each, and at last of all.

  /** Intervals must be added in the order in which they begin. Those of one weight may overlap. */
  add(begin, end, weight = 1) {
    const last = this.end.length - 1;
    if (last >= 0 && begin <= this.end[last] && weight === this.weight[last]) {
      this.before[last + 1] += weight * Math.max(0, end - this.end[last]);
      this.end[last] = Math.max(end, this.end[last]);
    } else if (end > begin && weight > 0) {
      this.begin.push(begin);
      this.end.push(end);
      this.weight.push(weight);
      this.before.push(this.before[last + 1] + weight * (end - begin));
    }
  }

  get length() {
    return this.before.at(-1);
  }

  /** The total before `time`. `i` is the first interval that ends after it. */
  #until(time, i = firstAbove(this.end, time)) {
    const begun = i < this.end.length ? this.weight[i] * Math.max(0, time - this.begin[i]) : 0;
    return this.before[i] + begun;
  }

  between(from, to) {
    return this.#until(to) - this.#until(from);
  }

  /** The parts that lie between `from` and `to`, each as its two ends. */
  partsBetween(from, to) {
    const parts = [];
    for (let i = firstAbove(this.end, from); this.begin[i] < to; i++) {
      parts.push([Math.max(from, this.begin[i]), Math.min(to, this.end[i])]);
    }
    return parts;
  }

  /** Adds to each of `shares` how much of its equal part of the time `from` to `to` is covered. */
  addShares(shares, from, to, factor = 1) {
    if (this.length === 0 || factor === 0) return;
    const step = (to - from) / shares.length;
    let previous = 0;
    for (let edge = 0, i = 0; edge <= shares.length; edge++) {
      const time = from + edge * step;
      i = firstAbove(this.end, time, i);
      const covered = this.#until(time, i);
      if (edge > 0) shares[edge - 1] += (factor * (covered - previous)) / step;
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

  /** The bar nearest to `time`. No lane is empty. */
  nearest(time) {
    const next = Math.min(firstAbove(this.end, time), this.end.length - 1);
    return time - this.end[next - 1] < this.begin[next] - time ? next - 1 : next;
  }
}

class Thread {
  lanes = [];
  matches = new Cover();
  open = true;
  top = 0;

  /** `rows` has five numbers a bar: time since the last began, length, depth, label, activity. */
  constructor(report, index, rows, mixedRows) {
    this.report = report;
    this.name = report.workers[index].name;
    const innermost = innermostCovers();
    const coverOf = report.labels.map(({ kind }) => innermost[stateOfKind(kind)]);
    const enclosing = [{ end: report.wall, cover: innermost.barless }];
    let settled = 0;
    const settleUntil = (time) => {
      while (enclosing.length > 0) {
        const { end, cover } = enclosing.at(-1);
        cover.add(settled, Math.min(end, time));
        if (end > time) break;
        settled = Math.max(settled, end);
        enclosing.pop();
      }
      settled = time;
    };
    for (let i = 0, begin = 0; i < rows.length; i += 5) {
      begin += rows[i];
      const end = begin + rows[i + 1];
      while (this.lanes.length <= rows[i + 2]) this.lanes.push(new Lane());
      const lane = this.lanes[rows[i + 2]];
      lane.begin.push(begin);
      lane.end.push(end);
      lane.label.push(rows[i + 3]);
      lane.doing.push(rows[i + 4]);
      settleUntil(begin);
      // A wait that is all one search may lie inside it.
      const own = coverOf[rows[i + 3]];
      const isSearch =
        own === innermost.scheduler && enclosing.at(-1)?.cover === innermost.searching;
      enclosing.push({ end, cover: isSearch ? innermost.searching : own });
    }
    settleUntil(Infinity);
    const { split } = report.workers[index];
    const totals = Object.fromEntries(report.activities.map((name, i) => [name, split[i]]));
    this.states = statesOf(innermost, mixedRows, totals);
  }

  /** The bar at that place, if there is one. */
  bar(depth, index) {
    const lane = this.lanes[depth];
    if (lane?.begin[index] === undefined) return undefined;
    const [begin, end] = [lane.begin[index], lane.end[index]];
    return { thread: this, depth, index, begin, end, label: this.report.labels[lane.label[index]] };
  }

  /** The bars that enclose `time`, from the outermost. */
  barsAt(time) {
    return this.lanes
      .map((lane, depth) => this.bar(depth, firstAbove(lane.end, time)))
      .filter((bar) => bar?.begin <= time);
  }

  /** Sets `matches` to the bars whose label is `wanted`, and returns them in order. */
  match(wanted) {
    const found = [];
    this.lanes.forEach(({ label }, depth) => {
      for (let i = 0; i < label.length; i++) if (wanted[label[i]]) found.push(this.bar(depth, i));
    });
    this.matches = new Cover();
    found.sort((a, b) => a.begin - b.begin);
    for (const { begin, end } of found) this.matches.add(begin, end);
    return found;
  }
}

const isSameBar = (a, b) => a.thread === b.thread && a.depth === b.depth && a.index === b.index;

/** Steals in the order in which they were taken. `rows` has four numbers for each. */
function stealsOf(rows, threads) {
  const all = [];
  for (let i = 0; i < rows.length; i += 4) {
    const [made, taken, from, to] = rows.slice(i, i + 4);
    all.push({ made, taken, from: threads[from], to: threads[to] });
  }
  all.sort((a, b) => a.taken - b.taken);
  return { all, times: all.map((steal) => steal.taken) };
}
