// Drawing on a canvas. A `view` maps the time `from` to `to` onto `width` pixels, starting at 0.

const STRIP_HEIGHT = 22;
const LANE_HEIGHT = 17;
const FONT = "11px system-ui, sans-serif";
// For work, by label. None is near the colour of another activity.
const WORK_COLOURS = ["#8dbdf0", "#8fd6c2", "#b4dc92", "#86d0e6", "#a9b9f2", "#74c69d"];

const xOf = (view, time) => ((time - view.from) / (view.to - view.from)) * view.width;
const timeOf = (view, x) => view.from + (x / view.width) * (view.to - view.from);

function readTheme(activities) {
  const style = getComputedStyle(document.documentElement);
  const names = ["card", "ink", "faint", "rule", "accent", ...activities];
  return Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
}

/** Clears a canvas and returns a pen that counts in CSS pixels, with 0 at `left`. */
function freshPen(canvas, left) {
  const scale = window.devicePixelRatio;
  const width = Math.round(canvas.clientWidth * scale);
  const height = Math.round(canvas.clientHeight * scale);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.resetTransform();
  pen.clearRect(0, 0, width, height);
  pen.setTransform(scale, 0, 0, scale, left * scale, 0);
  pen.font = FONT;
  pen.textBaseline = "middle";
  return pen;
}

function paintText(pen, text, x, y, room) {
  const fits = Math.floor(room / 6.5);
  if (fits < 3) return;
  const shown =
    text.length > fits ? `${[...text.slice(0, 2 * fits)].slice(0, fits - 1).join("")}…` : text;
  pen.fillText(shown, x, y, room);
}

/** For each pixel, the sum of `terms`: each is a cover and a factor. */
function sharesOf(terms, view) {
  const shares = new Float64Array(view.width);
  for (const [cover, factor] of terms) cover.addShares(shares, view.from, view.to, factor);
  return shares;
}

/** Columns that stand on `floor`, with equal neighbours drawn as one. */
function paintColumns(pen, heights, floor) {
  for (let x = 0, start = 0; x < heights.length; x++) {
    if (heights[x + 1] === heights[x]) continue;
    if (heights[x] > 0) pen.fillRect(start, floor - heights[x], x + 1 - start, heights[x]);
    start = x + 1;
  }
}

/**
 * In each pixel, the activities stacked by their share, up to `full`. Lock waits are lowest, and
 * are never too thin to see. `shares` maps each activity but "idle" to its `sharesOf`.
 */
function paintStack(pen, theme, shares, full, top, height) {
  const { lock_wait: waits, ...others } = shares;
  const sums = Float64Array.from(waits);
  const pixels = (sum) => Math.min(height, Math.round((sum / full) * height));
  const layers = [["lock_wait", waits.map((sum) => (sum > 0 ? Math.max(2, pixels(sum)) : 0))]];
  for (const [activity, share] of Object.entries(others)) {
    if (!share.some((part) => part > 0)) continue;
    for (let x = 0; x < sums.length; x++) sums[x] += share[x];
    layers.unshift([activity, sums.map(pixels)]);
  }
  pen.fillStyle = theme.idle;
  pen.fillRect(0, top, sums.length, height);
  for (const [activity, heights] of layers) {
    pen.fillStyle = theme[activity];
    paintColumns(pen, heights, top + height);
  }
}

/** At most one bar for each pixel. `look(label, doing)` gives its text and colours. */
function paintLane(pen, view, lane, top, look) {
  for (let i = firstAbove(lane.end, view.from); lane.begin[i] < view.to;) {
    const left = Math.max(0, Math.floor(xOf(view, lane.begin[i])));
    const right = clamp(Math.floor(xOf(view, lane.end[i])), left + 1, view.width);
    const { text, fill, ink } = look(lane.label[i], lane.doing[i]);
    pen.fillStyle = fill;
    pen.fillRect(left, top, right - left - (right - left > 3 ? 1 : 0), LANE_HEIGHT - 1);
    if (right - left > 24) {
      pen.fillStyle = ink;
      paintText(pen, text, left + 4, top + LANE_HEIGHT / 2, right - left - 8);
    }
    i = firstAbove(lane.end, timeOf(view, right), i + 1);
  }
}

/** Round moments in the view, far enough apart to be labelled. */
function ticksOf(view) {
  const least = Math.max(1, ((view.to - view.from) / view.width) * 110);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  const ticks = [];
  for (let time = Math.ceil(view.from / step) * step; time <= view.to; time += step) {
    ticks.push({ x: Math.round(xOf(view, time)), text: moment(time, step, view.to) });
  }
  return ticks;
}

/** A ring that stands out on any colour, and round a bar of any width. */
function paintRing(pen, theme, left, right, top, height) {
  for (const [colour, width] of [
    [theme.card, 5],
    [theme.ink, 2],
  ]) {
    pen.strokeStyle = colour;
    pen.lineWidth = width;
    pen.strokeRect(left - 1, top - 1, right - left + 2, height + 2);
  }
}

/** An upright arrow, with a dot at its tail. */
function paintArrow(pen, x, tail, head) {
  const back = head - 6 * Math.sign(head - tail);
  pen.fillRect(x - 1, tail - 1, 3, 3);
  pen.fillRect(x, tail, 1, back - tail);
  pen.beginPath();
  pen.moveTo(x + 0.5, head);
  pen.lineTo(x - 2.5, back);
  pen.lineTo(x + 3.5, back);
  pen.fill();
}
