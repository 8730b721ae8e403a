// Numbers as words, and elements. Strings become text nodes here, never markup.

const ACTIVITY_WORDS = {
  working: "working",
  lock_wait: "waiting for a lock",
  searching: "looking for work",
  blocked: "blocked",
  preempted: "preempted",
  idle: "idle",
  parked: "parked",
};

const KIND_WORDS = {
  task: "a task",
  fork: "a branch of a join",
  loop: "a whole loop, on its caller",
  chunk: "part of a loop",
  node: "a node of a graph",
  stage: "a stage of a pipeline",
  zone: "a zone",
  wait: "a wait, and all that the thread did meanwhile",
  spin: "a search for work, in the scheduler",
  park: "parked: asleep until there is work",
  blocking: "a blocking call",
  lock_wait: "a wait for a lock",
  summed: "many brief calls, added together",
  "own code": "code outside any task",
  finding: "a stretch that a finding is about",
};

// The trace names these bars only by their category.
const SCHEDULER_NAMES = { wait: "waiting for others", spin: "looking for work", park: "parked" };

const UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];
const unitOf = (ns) => UNITS.find(([size]) => ns >= size) ?? UNITS.at(-1);

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const whole = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const speedupText = (speedup) => speedup.toFixed(speedup < 100 ? 1 : 0);
const percent = (part, all) => `${all > 0 ? Math.round((100 * part) / all) : 0}%`;

/** For a share that is known to be there, which "0%" would deny. */
const somePercent = (share) => (share < 0.01 ? "under 1%" : percent(share, 1));

const pathEnd = (path, parts) => path.split(/[/\\]/).slice(-parts).join("/");

/** An unnamed thing leads with its file's name, which is then the last to be cut off. */
function nameOf({ name, site, function: within, kind }) {
  if (name === kind && Object.hasOwn(SCHEDULER_NAMES, kind)) return SCHEDULER_NAMES[kind];
  return name || pathEnd(site, 1) + (within ? ` in ${within}` : "");
}

/** With the digits that the text report gives. */
function duration(ns) {
  const [size, unit] = unitOf(ns);
  const digits = { ns: 0, µs: ns < 1e4 ? 1 : 0, ms: ns < 1e7 ? 2 : 1, s: 2 }[unit];
  return `${(ns / size).toFixed(digits)} ${unit}`;
}

/** A moment, in the unit that suits `scale`, with enough digits to tell it from `step` later. */
function moment(ns, step, scale) {
  const [size, unit] = unitOf(scale);
  const digits = clamp(Math.ceil(Math.log10(size / step) - 1e-9), 0, Math.log10(size));
  return `${(ns / size).toFixed(digits)} ${unit}`;
}

const find = (selector) => document.querySelector(selector);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const element = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

const swatch = (activity) =>
  element("span", { class: "swatch", style: `background: var(--${activity})` });
