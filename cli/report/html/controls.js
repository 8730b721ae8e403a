// The keys and the buttons of the timeline.

const ZOOM_STEP = 2;
const PAN_STEP = 0.2; // of the view

function connectKeys(timeline, selection) {
  const sideways = (step) => (event) => {
    const { bar, steal } = timeline.selected;
    if (event.shiftKey || !(bar || steal)) timeline.pan(step * PAN_STEP * timeline.view.width);
    else selection.along(step);
  };
  const anywhere = {
    "+": () => timeline.zoom(ZOOM_STEP),
    "=": () => timeline.zoom(ZOOM_STEP),
    "-": () => timeline.zoom(1 / ZOOM_STEP),
    0: () => timeline.show(0, 0, timeline.length),
    arrowleft: sideways(-1),
    arrowright: sideways(1),
    n: () => selection.toMarked(1),
    p: () => selection.toMarked(-1),
    s: (event) => selection.toSteal(event.shiftKey ? -1 : 1),
    escape: () => selection.clear(),
  };
  // Elsewhere these scroll the page, or press a button.
  const inPlot = {
    ...anywhere,
    enter: () => selection.enter(),
    arrowup: () => selection.across(-1),
    arrowdown: () => selection.across(1),
  };
  const inSearch = {
    enter: (event) => selection.toMarked(event.shiftKey ? -1 : 1),
    escape: anywhere.escape,
  };
  document.addEventListener("keydown", (event) => {
    const { target } = event;
    const keys =
      target === find("#search") ? inSearch : target === timeline.scroller ? inPlot : anywhere;
    const key = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, key)) return;
    event.preventDefault();
    keys[key](event);
  });
}

function connectControls(timeline, selection) {
  find("#zoom-in").onclick = () => timeline.zoom(ZOOM_STEP);
  find("#zoom-out").onclick = () => timeline.zoom(1 / ZOOM_STEP);
  find("#zoom-all").onclick = () => timeline.show(0, 0, timeline.length);
  find("#fold").onclick = () => timeline.foldAll(timeline.threads.some(({ open }) => open));
  find("#arrows").onchange = () => timeline.redraw();
  find("#search").oninput = (event) => selection.search(event.target.value);
  find("#previous").onclick = () => selection.toMarked(-1);
  find("#next").onclick = () => selection.toMarked(1);
  find("#longest").onclick = () => selection.toLongest();
  find("#unmark").onclick = () => selection.clear();

  connectKeys(timeline, selection);
  connectPointer(timeline, selection);
  timeline.scroller.addEventListener("scroll", () => timeline.redraw());
  new ResizeObserver(() => timeline.layOut()).observe(timeline.scroller);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => timeline.redraw());
}
