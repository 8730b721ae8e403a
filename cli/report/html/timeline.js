// The timeline: which part is in view, where each thread lies, and what is drawn there.

const THREAD_GAP = 8;
const LEAST_SPAN = 100; // nanoseconds
const MOST_ARROWS = 60; // More would hide the bars.
const MOST_OPEN_LANES = 40;
const ARROW_REACH = 4; // pixels

const stripMiddle = (thread) => thread.top + STRIP_HEIGHT / 2;

class Timeline {
  view = { from: 0, to: 1, width: 1 };
  wanted = null; // For each label, whether its bars are marked.
  selected = {}; // A `bar`, a `steal` or neither.
  onDraw = () => {};
  #frame = 0;
  #overviewShares = null;

  constructor(report, threads, steals) {
    Object.assign(this, { report, threads, steals });
    this.names = report.labels.map(
      (label) => (label.kind === "finding" ? "finding: " : "") + nameOf(label),
    );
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

  fit({ begin, end }) {
    this.show((begin + end) / 2, 0.5, (end - begin) * 1.25);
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

  /** Marks the bars whose label is `wanted`, or none if it is null. Returns them in order. */
  mark(wanted) {
    this.wanted = wanted;
    this.redraw();
    const bars = this.threads.flatMap((thread) => thread.match(wanted ?? []));
    return bars.sort((a, b) => a.begin - b.begin);
  }

  /** Scrolls the threads, and the page, no further than shows the height `y` of the plot. */
  scrollTo(y) {
    const { scroller } = this;
    const margin = Math.min(3 * LANE_HEIGHT, scroller.clientHeight / 2);
    scroller.scrollTop = clamp(scroller.scrollTop, y + margin - scroller.clientHeight, y - margin);
    find("#timeline").scrollIntoView({ block: "nearest" });
  }

  /** What lies at a point of the plot: a thread, and perhaps a bar, a steal or its strip. */
  at(x, screenY) {
    const y = screenY + this.scroller.scrollTop;
    const thread = this.threads.find(({ bottom }) => y < bottom);
    if (!thread || x < 0) return { thread };
    const depth = Math.floor((y - this.laneTop(thread, 0)) / LANE_HEIGHT);
    const lane = thread.open && thread.lanes[depth];
    const index = lane ? lane.at(timeOf(this.view, x), this.span / this.view.width) : -1;
    if (index >= 0) return { thread, bar: thread.bar(depth, index) };
    return { thread, steal: this.#stealAt(x, y), strip: depth < 0 };
  }

  #stealAt(x, y) {
    const distance = ({ taken }) => Math.abs(xOf(this.view, taken) - x);
    const spans = ({ from, to }) => {
      const ends = [from, to].map(stripMiddle);
      return y >= Math.min(...ends) - ARROW_REACH && y <= Math.max(...ends) + ARROW_REACH;
    };
    const near = (steal) => distance(steal) <= ARROW_REACH && spans(steal);
    return this.#arrows()
      .drawn.filter(near)
      .sort((a, b) => distance(a) - distance(b))[0];
  }

  /** The steals in view that are drawn, or else the number of those that are too many. */
  #arrows() {
    if (!find("#arrows").checked) return { drawn: [], hidden: 0 };
    const first = firstAbove(this.steals.times, this.view.from);
    const last = firstAbove(this.steals.times, this.view.to, first);
    if (last - first > MOST_ARROWS) return { drawn: [], hidden: last - first };
    return { drawn: this.steals.all.slice(first, last), hidden: 0 };
  }

  /** For each activity but "idle", its `sharesOf` summed over `threads`. */
  shares(threads, view) {
    const shares = {};
    for (const activity of this.report.activities) {
      if (activity === "idle") continue;
      shares[activity] = sharesOf(
        threads.flatMap(({ states }) => states[activity]),
        view,
      );
    }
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
    this.#drawPlot(theme, ticks);
    const hiddenSteals = this.#arrows().hidden;
    const edge = (time) => moment(time, this.span / 100, this.view.to);
    find("#range").textContent =
      (hiddenSteals ? `Zoom in to see ${counted(hiddenSteals, "steal")} · ` : "") +
      `In view: from ${edge(this.view.from)} to ${edge(this.view.to)} of the run`;
    this.onDraw();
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
    this.#drawSteals(pen, theme);
    this.#drawSelected(pen, theme);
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
      const marks = sharesOf([[thread.matches, 1]], this.view).map((share) => (share > 0 ? 3 : 0));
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
    const text = this.names[label];
    // What a thread does in a wait is shown by the bars inside it.
    const isQuiet = activity === "idle" || this.report.labels[label].kind === "wait";
    if (this.wanted ? !this.wanted[label] : isQuiet) {
      return { text, fill: theme.idle, ink: theme.faint };
    }
    if (isQuiet) return { text, fill: theme.faint, ink: theme.card };
    const fill =
      activity === "working" ? WORK_COLOURS[label % WORK_COLOURS.length] : theme[activity];
    return { text, fill, ink: activity === "lock_wait" ? "#ffffff" : "#10161f" };
  }

  #drawArrow(pen, { taken, from, to }) {
    paintArrow(pen, Math.floor(xOf(this.view, taken)), stripMiddle(from), stripMiddle(to));
  }

  #drawSteals(pen, theme) {
    pen.fillStyle = theme.ink;
    pen.globalAlpha = 0.6;
    for (const steal of this.#arrows().drawn) this.#drawArrow(pen, steal);
    pen.globalAlpha = 1;
  }

  #drawSelected(pen, theme) {
    const { bar, steal } = this.selected;
    const { from, to, width } = this.view;
    const x = (time) => clamp(Math.floor(xOf(this.view, time)), 0, width - 2);
    if (bar && bar.end >= from && bar.begin <= to) {
      const { thread, depth } = bar;
      const [top, height] = thread.open
        ? [this.laneTop(thread, depth), LANE_HEIGHT - 1]
        : [thread.top, STRIP_HEIGHT];
      paintRing(pen, theme, x(bar.begin), x(bar.end), top, height);
    }
    if (steal && steal.taken >= from && steal.taken <= to) {
      const [top, bottom] = [steal.from, steal.to].map(stripMiddle).sort((a, b) => a - b);
      paintRing(pen, theme, x(steal.taken) - 5, x(steal.taken) + 6, top - 4, bottom - top + 8);
      pen.fillStyle = theme.ink;
      this.#drawArrow(pen, steal);
    }
  }
}
