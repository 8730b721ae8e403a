// Numbers as words, and elements. Strings become text nodes here, never markup.

const ACTIVITY_WORDS = {
  working: "working",
  lock_wait: "waiting for a lock",
  searching: "looking for work",
  blocked: "blocked",
  preempted: "preempted",
  idle: "idle",
};

const UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];
const unitOf = (ns) => UNITS.find(([size]) => ns >= size) ?? UNITS.at(-1);

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const threeDigits = (value) => value.toFixed(value >= 100 ? 0 : value >= 10 ? 1 : 2);
const whole = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const nameOf = (label) => label.name || label.site;

function percent(part, all) {
  const hundredths = all > 0 ? (100 * part) / all : 0;
  return hundredths > 0 && hundredths < 0.5 ? "<1%" : `${Math.round(hundredths)}%`;
}

function duration(ns) {
  const [size, unit] = unitOf(ns);
  return `${size === 1 ? Math.round(ns) : threeDigits(ns / size)} ${unit}`;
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
