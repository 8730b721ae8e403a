// The timeline: which part is in view, where each thread lies, and what is drawn there.

const THREAD_GAP = 8;
const LEAST_SPAN = 100; // nanoseconds
const MOST_ARROWS = 60; // More would hide the bars.
const MOST_OPEN_LANES = 40;

class Timeline {
  view = { from: 0, to: 1, width: 1 };
  wanted = null; // For each label, whether the search matches it.
  longest = null;
  #frame = 0;
  #overviewShares = null;

  constructor(report, threads, steals) {
    Object.assign(this, { report, threads, steals });
    this.length = this.view.to = Math.max(report.wall, LEAST_SPAN);
    this.scroller = find("#scroller");
    this.foldAll(threads.reduce((sum, { lanes }) => sum + lanes.length, 0) > MOST_OPEN_LANES);
  }

  /** Shows `span` nanoseconds, or as near as the run allows, with `time` at `share` of the width. */
  show(time, share, span) {
    const shown = clamp(span, LEAST_SPAN, this.length);
    this.view.from = clamp(time - share * shown, 0, this.length - shown);
    this.view.to = this.view.from + shown;
    this.redraw();
  }

  get span() {
    return this.view.to - this.view.from;
  }

  zoom(factor, share = 0.5) {
    this.show(this.view.from + share * this.span, share, this.span / factor);
  }

  pan(pixels) {
    this.show(timeOf(this.view, pixels), 0, this.span);
  }

  fit({ begin, length }) {
    this.show(begin + length / 2, 0.5, length * 1.25);
  }

  foldAll(folded) {
    for (const thread of this.threads) thread.open = !folded;
    this.layOut();
  }

  layOut() {
    let top = THREAD_GAP / 2;
    for (const thread of this.threads) {
      thread.top = top;
      top += STRIP_HEIGHT + (thread.open ? thread.lanes.length * LANE_HEIGHT + 2 : 0) + THREAD_GAP;
      thread.bottom = top;
    }
    find("#rows").style.height = `${top - THREAD_GAP / 2}px`;
    find("#plot").style.height = `${this.scroller.clientHeight}px`;
    find("#fold").textContent = this.threads.some(({ open }) => open) ? "Fold all" : "Unfold all";
    this.gutter = Math.min(130, Math.floor(this.scroller.clientWidth / 4));
    const width = Math.max(1, this.scroller.clientWidth - this.gutter);
    if (width !== this.view.width) this.#overviewShares = null;
    this.view.width = width;
    this.redraw();
  }

  laneTop(thread, depth) {
    return thread.top + STRIP_HEIGHT + 2 + depth * LANE_HEIGHT;
  }

  /** Marks the bars whose name or site holds `query`, and returns how many there are. */
  search(query) {
    const part = query.trim().toLowerCase();
    const holds = (text) => text.toLowerCase().includes(part);
    this.wanted = part
      ? this.report.labels.map(({ name, site }) => holds(name) || holds(site))
      : null;
    this.longest = null;
    let total = 0;
    for (const thread of this.threads) {
      const { count, longest } = thread.match(this.wanted ?? []);
      total += count;
      if (longest && longest.length > (this.longest?.length ?? -1)) this.longest = longest;
    }
    this.redraw();
    return total;
  }

  reveal(bar) {
    bar.thread.open = true;
    this.layOut();
    this.scroller.scrollTop = this.laneTop(bar.thread, bar.depth) - this.scroller.clientHeight / 2;
    this.fit(bar);
  }

  /** What lies at a point of the plot: a thread, and perhaps its strip or one of its bars. */
  at(x, screenY) {
    const y = screenY + this.scroller.scrollTop;
    const thread = this.threads.find(({ bottom }) => y < bottom);
    if (!thread || x < 0) return { thread };
    if (y < this.laneTop(thread, 0)) return { thread, strip: true };
    const lane =
      thread.open && thread.lanes[Math.floor((y - this.laneTop(thread, 0)) / LANE_HEIGHT)];
    const i = lane ? lane.at(timeOf(this.view, x), this.span / this.view.width) : -1;
    if (i < 0) return { thread };
    const bar = {
      begin: lane.begin[i],
      length: lane.end[i] - lane.begin[i],
      label: this.report.labels[lane.label[i]],
      activity: this.report.activities[lane.doing[i]],
    };
    return { thread, bar };
  }

  /** For each activity but "idle", its `sharesOf` summed over `threads`. */
  shares(threads, view) {
    const shares = {};
    this.report.activities.forEach((activity, i) => {
      if (activity !== "idle")
        shares[activity] = sharesOf(
          threads.map(({ states }) => states[i]),
          view,
        );
    });
    return shares;
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.draw();
    });
  }

  draw() {
    const theme = readTheme(this.report.activities);
    const ticks = ticksOf(this.view);
    this.#drawOverview(theme);
    this.#drawAxis(theme, ticks);
    const hiddenSteals = this.#drawPlot(theme, ticks);
    const edge = (time) => moment(time, this.span / 100, this.view.to);
    find("#range").textContent =
      (hiddenSteals ? `Zoom in to see ${counted(hiddenSteals, "steal")} · ` : "") +
      `${edge(this.view.from)} to ${edge(this.view.to)} (${duration(this.span)})`;
  }

  get wholeView() {
    return { from: 0, to: this.length, width: this.view.width };
  }

  #drawOverview(theme) {
    const canvas = find("#overview");
    const pen = freshPen(canvas, this.gutter);
    const height = canvas.clientHeight;
    const all = this.wholeView;
    const shares = (this.#overviewShares ??= this.shares(this.threads, all));
    const peak = (x) => Object.values(shares).reduce((sum, share) => sum + share[x], 0);
    const full = Math.round(shares.working.reduce((most, _, x) => Math.max(most, peak(x)), 1));
    const scale = Math.max(full, this.report.threads);
    paintStack(pen, theme, shares, scale, 0, height);
    pen.fillStyle = theme.faint;
    paintText(pen, "Whole run", -this.gutter, height / 2 - 7, this.gutter - 6);
    paintText(
      pen,
      `0 to ${counted(scale, "thread")}`,
      -this.gutter,
      height / 2 + 7,
      this.gutter - 6,
    );
    if (this.span >= this.length) return;

    const left = xOf(all, this.view.from);
    const right = Math.max(xOf(all, this.view.to), left + 1);
    pen.fillStyle = theme.card;
    pen.globalAlpha = 0.6;
    pen.fillRect(0, 0, left, height);
    pen.fillRect(right, 0, all.width - right, height);
    pen.globalAlpha = 1;
    pen.strokeStyle = theme.ink;
    pen.strokeRect(left, 0.5, right - left, height - 1);
  }

  #drawAxis(theme, ticks) {
    const pen = freshPen(find("#axis"), this.gutter);
    pen.fillStyle = theme.faint;
    for (const { x, text } of ticks) {
      pen.fillRect(x, 10, 1, 12);
      if (x + 4 + pen.measureText(text).width <= this.view.width) pen.fillText(text, x + 4, 14);
    }
  }

  /** Returns the number of steals in view, if they are too many to draw. */
  #drawPlot(theme, ticks) {
    const pen = freshPen(find("#plot"), this.gutter);
    const top = this.scroller.scrollTop;
    const bottom = top + this.scroller.clientHeight;
    pen.translate(0, -top);
    pen.fillStyle = theme.rule;
    for (const { x } of ticks) pen.fillRect(x, top, 1, bottom - top);
    for (const thread of this.threads) {
      if (thread.bottom > top && thread.top < bottom)
        this.#drawThread(pen, theme, thread, top, bottom);
    }
    return find("#arrows").checked ? this.#drawSteals(pen, theme) : 0;
  }

  #drawThread(pen, theme, thread, top, bottom) {
    pen.fillStyle = theme.ink;
    const name = `${thread.open ? "▾" : "▸"} ${thread.name}`;
    paintText(
      pen,
      name,
      -this.gutter,
      Math.max(thread.top, top) + STRIP_HEIGHT / 2,
      this.gutter - 6,
    );
    paintStack(pen, theme, this.shares([thread], this.view), 1, thread.top, STRIP_HEIGHT);
    if (this.wanted) {
      pen.fillStyle = theme.ink;
      const marks = sharesOf([thread.matches], this.view).map((share) => (share > 0 ? 3 : 0));
      paintColumns(pen, marks, thread.top);
    }
    if (!thread.open) return;
    const look = (label, doing) => this.#look(theme, label, this.report.activities[doing]);
    const first = Math.max(0, Math.floor((top - this.laneTop(thread, 0)) / LANE_HEIGHT));
    for (let depth = first; depth < thread.lanes.length; depth++) {
      if (this.laneTop(thread, depth) >= bottom) break;
      paintLane(pen, this.view, thread.lanes[depth], this.laneTop(thread, depth), look);
    }
  }

  #look(theme, label, activity) {
    const text = nameOf(this.report.labels[label]);
    if (activity === "idle" || (this.wanted && !this.wanted[label])) {
      return { text, fill: theme.idle, ink: theme.faint };
    }
    const fill =
      activity === "working" ? WORK_COLOURS[label % WORK_COLOURS.length] : theme[activity];
    return { text, fill, ink: activity === "lock_wait" ? "#ffffff" : "#10161f" };
  }

  #drawSteals(pen, theme) {
    const first = firstAbove(this.steals.times, this.view.from);
    const last = firstAbove(this.steals.times, this.view.to, first);
    if (last - first > MOST_ARROWS) return last - first;
    const middle = (thread) => this.threads[thread].top + STRIP_HEIGHT / 2;
    pen.fillStyle = theme.ink;
    pen.globalAlpha = 0.6;
    for (const { taken, from, to } of this.steals.all.slice(first, last)) {
      paintArrow(pen, Math.floor(xOf(this.view, taken)), middle(from), middle(to));
    }
    pen.globalAlpha = 1;
    return 0;
  }
}
