// The mouse, the keys and the buttons of the timeline.

const ZOOM_STEP = 2;
const LEAST_DRAG = 4; // pixels

function showTip(event, lines) {
  const tip = find("#tip");
  tip.hidden = lines.length === 0;
  tip.replaceChildren(...lines);
  const { clientWidth, clientHeight } = document.documentElement;
  tip.style.left = "0";
  tip.style.left = `${clamp(event.clientX + 14, 0, clientWidth - tip.offsetWidth - 4)}px`;
  const below = event.clientY + 18;
  const fits = below + tip.offsetHeight < clientHeight;
  tip.style.top = `${fits ? below : event.clientY - tip.offsetHeight - 8}px`;
}

function tipAt(timeline, x, y) {
  const { thread, strip, bar } = timeline.at(x, y);
  const heading = (text) => element("strong", {}, text);
  const line = (activity, text) =>
    element("div", {}, swatch(activity), `${text} ${ACTIVITY_WORDS[activity]}`);
  if (bar) {
    const start = moment(bar.begin, Math.max(1, bar.length / 10), bar.begin);
    return [
      heading(nameOf(bar.label)),
      element("div", { class: "site" }, bar.label.name ? bar.label.site : ""),
      // A bar of work may enclose waits.
      bar.activity === "working"
        ? element("div", {}, duration(bar.length))
        : line(bar.activity, duration(bar.length)),
      element("div", { class: "site" }, `from ${start}, on ${thread.name}`),
    ];
  }
  if (!strip) return thread && x < 0 ? [heading(thread.name)] : [];
  const pixel = { from: timeOf(timeline.view, x), to: timeOf(timeline.view, x + 1), width: 1 };
  const shares = Object.entries(timeline.shares([thread], pixel)).map(([name, [share]]) => [
    name,
    share,
  ]);
  shares.push(["idle", shares.reduce((rest, [, share]) => rest - share, 1)]);
  return [
    heading(thread.name),
    ...shares
      .filter(([, share]) => share > 1e-4)
      .map(([name, share]) => line(name, percent(share, 1))),
  ];
}

/** Calls `move(event, previous, first)` as the pointer is dragged from `target`. */
function onDrag(target, move, click) {
  target.addEventListener("pointerdown", (first) => {
    if (first.button !== 0) return;
    target.setPointerCapture(first.pointerId);
    let previous = first;
    const follow = (event) => {
      const distance = Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY);
      if (previous === first && distance < LEAST_DRAG) return;
      move(event, previous, first);
      previous = event;
    };
    const drag = new AbortController();
    const listen = (type, listener) =>
      target.addEventListener(type, listener, { signal: drag.signal });
    listen("pointermove", follow);
    listen("pointercancel", () => drag.abort());
    listen("pointerup", () => {
      drag.abort();
      if (previous === first) click(first);
    });
  });
}

function connectPointer(timeline) {
  const plot = find("#plot");
  const x = (event) => event.clientX - plot.getBoundingClientRect().left - timeline.gutter;
  const y = (event) => event.clientY - plot.getBoundingClientRect().top;

  const wheel = (event) => {
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    // Over the names, or with nothing left to zoom out of, the wheel scrolls as usual.
    const spent =
      !sideways && !event.ctrlKey && event.deltaY > 0 && timeline.span >= timeline.length;
    if (x(event) < 0 || spent) return;
    event.preventDefault();
    showTip(event, []);
    if (sideways) timeline.pan(scale * (event.deltaX || event.deltaY));
    else timeline.zoom(Math.exp((-scale * event.deltaY) / 250), x(event) / timeline.view.width);
  };
  plot.addEventListener("wheel", wheel, { passive: false });
  plot.addEventListener("pointermove", (event) => {
    plot.style.cursor = event.buttons ? "grabbing" : x(event) < 0 ? "pointer" : "default";
    showTip(event, event.buttons ? [] : tipAt(timeline, x(event), y(event)));
  });
  plot.addEventListener("pointerleave", (event) => showTip(event, []));
  plot.addEventListener("dblclick", (event) => {
    const { bar } = timeline.at(x(event), y(event));
    if (bar) timeline.fit(bar);
  });
  onDrag(
    plot,
    (event, previous) => {
      timeline.pan(previous.clientX - event.clientX);
      timeline.scroller.scrollTop += previous.clientY - event.clientY;
    },
    (event) => {
      const { thread } = timeline.at(x(event), y(event));
      if (!thread || x(event) >= 0) return;
      thread.open = !thread.open;
      timeline.layOut();
    },
  );

  const time = (event) => clamp(timeOf(timeline.wholeView, x(event)), 0, timeline.length);
  onDrag(
    find("#overview"),
    (event, _, first) =>
      timeline.show(Math.min(time(first), time(event)), 0, Math.abs(time(event) - time(first))),
    (event) => timeline.show(time(event), 0.5, timeline.span),
  );
}

function search(timeline, query) {
  const count = timeline.search(query);
  find("#longest").hidden = count === 0;
  find("#matches").textContent = timeline.wanted ? counted(count, "bar") : "";
}

/** Searches for a label on behalf of another part of the page. */
function showInTimeline(timeline, label) {
  find("#search").value = nameOf(label);
  search(timeline, nameOf(label));
  timeline.show(0, 0, timeline.length);
  find("#timeline").scrollIntoView({ block: "nearest" });
}

function connectControls(timeline) {
  const zoomIn = () => timeline.zoom(ZOOM_STEP);
  const zoomOut = () => timeline.zoom(1 / ZOOM_STEP);
  const zoomAll = () => timeline.show(0, 0, timeline.length);
  const longest = () => timeline.longest && timeline.reveal(timeline.longest);
  const pan = (share) => () => timeline.pan(share * timeline.view.width);
  find("#zoom-in").onclick = zoomIn;
  find("#zoom-out").onclick = zoomOut;
  find("#zoom-all").onclick = zoomAll;
  find("#longest").onclick = longest;
  find("#fold").onclick = () => timeline.foldAll(timeline.threads.some(({ open }) => open));
  find("#arrows").onchange = () => timeline.redraw();
  find("#search").oninput = (event) => search(timeline, event.target.value);
  find("#search").onkeydown = (event) => {
    if (event.key === "Enter") longest();
  };

  const keys = {
    "+": zoomIn,
    "=": zoomIn,
    "-": zoomOut,
    0: zoomAll,
    ArrowLeft: pan(-0.2),
    ArrowRight: pan(0.2),
  };
  document.addEventListener("keydown", (event) => {
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (modified || event.target === find("#search") || !Object.hasOwn(keys, event.key)) return;
    event.preventDefault();
    keys[event.key]();
  });

  connectPointer(timeline);
  timeline.scroller.addEventListener("scroll", () => timeline.redraw());
  window.addEventListener("resize", () => timeline.layOut());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => timeline.redraw());
}
