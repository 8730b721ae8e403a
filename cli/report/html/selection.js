// The bars that a search or a finding marks, the one thing that is selected, and the ways to move.

const LEAST_SEEN = 4; // pixels

/** Whether a label answers `query`. A line number must be whole: "a.cpp:12" is not "a.cpp:125". */
function matcherFor(query) {
  const part = query.toLowerCase();
  const isPlace = /:\d+$/.test(part);
  const holds = (text) =>
    isPlace
      ? text
          .toLowerCase()
          .split(part)
          .slice(1)
          .some((rest) => !/^\d/.test(rest))
      : text.toLowerCase().includes(part);
  return (label) => [nameOf(label), label.function, label.site].some(holds);
}

class Selector {
  marked = []; // In the order in which they begin.
  #position = -1; // Of the last marked bar that was selected.
  #subject = "";

  constructor(timeline) {
    this.timeline = timeline;
  }

  /** Selects a `bar`, a `steal` or neither, and leaves the view as it is. */
  select({ bar, steal }) {
    this.timeline.selected = { bar, steal };
    const position = bar ? this.marked.findIndex((each) => isSameBar(each, bar)) : -1;
    if (position >= 0) this.#position = position;
    fillDetails({ bar, steal });
    this.#sayMatches(position);
    this.timeline.redraw();
  }

  search(query) {
    const { labels } = this.timeline.report;
    this.#mark(query.trim() ? labels.map(matcherFor(query.trim())) : null, "");
  }

  clear() {
    find("#search").value = "";
    this.#mark(null, "");
  }

  showFinding({ title, bars }) {
    const own = new Set(bars);
    find("#search").value = "";
    this.#mark(
      this.timeline.report.labels.map((_, i) => own.has(i)),
      title,
    );
    find("#timeline").scrollIntoView({ block: "nearest" });
    this.timeline.scroller.focus({ preventScroll: true });
    this.toLongest();
  }

  #mark(wanted, subject) {
    this.marked = this.timeline.mark(wanted);
    this.#position = -1;
    this.#subject = subject;
    for (const button of ["#previous", "#next", "#longest"]) {
      find(button).disabled = this.marked.length === 0;
    }
    find("#unmark").disabled = !wanted;
    this.select({});
  }

  #sayMatches(position) {
    const subject = this.#subject && `${this.#subject}: `;
    const place = position >= 0 ? `${whole(position + 1)} of ` : "";
    const count =
      subject && this.marked.length === 0
        ? "no bar of it was recorded"
        : place + counted(this.marked.length, "bar");
    find("#matches").textContent = this.timeline.wanted ? subject + count : "";
  }

  toLongest() {
    if (this.marked.length === 0) return;
    this.#jump(this.marked.reduce((a, b) => (b.end - b.begin > a.end - a.begin ? b : a)));
  }

  /** To the next marked bar (1) or the previous (-1), round the ends. */
  toMarked(step) {
    if (this.marked.length === 0) return;
    const from = this.#position < 0 ? Math.min(0, -step) : this.#position;
    this.#jump(this.marked.at((from + step) % this.marked.length));
  }

  /** To the next steal (1) or the previous (-1), from the selected one or the edge of the view. */
  toSteal(step) {
    const { timeline } = this;
    const { all, times } = timeline.steals;
    if (all.length === 0) return;
    const { selected, view } = timeline;
    const inView = step > 0 ? firstAbove(times, view.from) : firstAbove(times, view.to) - 1;
    const steal = all.at(
      (selected.steal ? all.indexOf(selected.steal) + step : inView) % all.length,
    );
    this.select({ steal });
    if (steal.taken < view.from || steal.taken > view.to)
      timeline.show(steal.taken, 0.5, timeline.span);
    timeline.scrollTo(stripMiddle(steal.to));
  }

  /** Fits the selected bar to the view. With none, selects one in the middle of the view. */
  enter() {
    const { timeline } = this;
    const { bar, steal } = timeline.selected;
    if (bar) return this.#jump(bar);
    if (steal) return timeline.fit({ begin: steal.made, end: steal.taken });
    const drawn = timeline.threads.filter(({ lanes }) => lanes.length > 0);
    const thread = drawn.find(({ bottom }) => bottom > timeline.scroller.scrollTop) ?? drawn[0];
    this.#walk(
      thread?.bar(0, thread.lanes[0].nearest(timeOf(timeline.view, timeline.view.width / 2))),
    );
  }

  /** To the next bar in the lane (1) or the previous (-1). */
  along(step) {
    const { bar, steal } = this.timeline.selected;
    if (steal) this.toSteal(step);
    else this.#walk(bar.thread.bar(bar.depth, bar.index + step));
  }

  /** To the nearest bar in the lane below (1) or above (-1), which may be another thread's. */
  across(step) {
    const { threads, selected, view } = this.timeline;
    const { bar } = selected;
    if (!bar) return this.enter();
    const lanes = threads.flatMap((thread) => thread.lanes.map((_, depth) => [thread, depth]));
    const here = lanes.findIndex(([thread, depth]) => thread === bar.thread && depth === bar.depth);
    const [thread, depth] = lanes[here + step] ?? lanes[here];
    const seen = (time) => clamp(time, bar.begin, bar.end);
    this.#walk(
      thread.bar(depth, thread.lanes[depth].nearest((seen(view.from) + seen(view.to)) / 2)),
    );
  }

  #jump(bar) {
    this.timeline.fit(bar);
    this.#reveal(bar);
  }

  /** Keeps the zoom, and moves only if the bar is out of sight. */
  #walk(bar) {
    if (!bar) return;
    const { timeline } = this;
    const { view, span } = timeline;
    if (xOf(view, bar.end) < LEAST_SEEN) timeline.show(bar.end, 0.5, span);
    else if (xOf(view, bar.begin) > view.width - LEAST_SEEN) timeline.show(bar.begin, 0.5, span);
    this.#reveal(bar);
  }

  // The details come first, since their height decides what is left for the plot.
  #reveal(bar) {
    this.select({ bar });
    bar.thread.open = true;
    this.timeline.layOut();
    this.timeline.scrollTo(this.timeline.laneTop(bar.thread, bar.depth) + LANE_HEIGHT / 2);
  }
}
