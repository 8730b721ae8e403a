// The mouse on the timeline, and the tooltip.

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

function hideTip() {
  find("#tip").hidden = true;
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

function connectPointer(timeline, selection) {
  const plot = find("#plot");
  const x = (event) => event.clientX - plot.getBoundingClientRect().left - timeline.gutter;
  const y = (event) => event.clientY - plot.getBoundingClientRect().top;

  const wheel = (event) => {
    const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    // The plain wheel only ever scrolls. A pinch arrives as the wheel with Ctrl.
    if (!sideways && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    if (sideways) timeline.pan(scale * (event.deltaX || event.deltaY));
    else
      timeline.zoom(
        Math.exp((-scale * event.deltaY) / 250),
        clamp(x(event) / timeline.view.width, 0, 1),
      );
  };
  plot.addEventListener("wheel", wheel, { passive: false });

  // What lies under a resting pointer changes with every zoom, move and scroll.
  let resting = null;
  const renewTip = () => {
    if (!resting) return;
    const isOver = document.elementFromPoint(resting.clientX, resting.clientY) === plot;
    showTip(resting, isOver && !resting.buttons ? tipAt(timeline, x(resting), y(resting)) : []);
  };
  timeline.onDraw = renewTip;
  window.addEventListener("scroll", () => (resting ? renewTip() : hideTip()));
  plot.addEventListener("pointermove", (event) => {
    plot.style.cursor = event.buttons ? "grabbing" : x(event) < 0 ? "pointer" : "default";
    resting = event;
    renewTip();
  });
  plot.addEventListener("pointerleave", () => {
    resting = null;
    hideTip();
  });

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
      const { thread, bar, steal } = timeline.at(x(event), y(event));
      if (!thread || x(event) >= 0) return selection.select({ bar, steal });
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
