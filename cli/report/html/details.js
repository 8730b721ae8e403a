// What is said about a bar or a steal: the same in the panel and in the tooltip.

const STOLEN_KINDS = ["task", "fork", "chunk", "node", "stage"];

const stateParts = (thread, from, to) =>
  sharesBetween(thread, from, to).map(([state, share]) =>
    element(
      "span",
      { class: "part" },
      swatch(state),
      `${somePercent(share)} ${ACTIVITY_WORDS[state]} `,
    ),
  );

function barFacts({ thread, begin, end, label }) {
  return {
    Name: nameOf(label),
    Duration: duration(end - begin),
    Thread: thread.name,
    Starts: `at ${moment(begin, Math.max(1, (end - begin) / 100), end)}`,
    Kind: KIND_WORDS[label.kind] ?? label.kind,
    Function: label.function,
    Site: label.site,
    "Its time": stateParts(thread, begin, end),
  };
}

function stealFacts({ made, taken, from, to }) {
  const at = (time) => `at ${moment(time, Math.max(1, (taken - made) / 100), taken)}`;
  const ran = to.barsAt(taken).findLast(({ label }) => !["finding", "zone"].includes(label.kind));
  const label = STOLEN_KINDS.includes(ran?.label.kind) ? ran.label : undefined;
  return {
    Name: label ? `a steal of ${nameOf(label)}` : "a steal",
    From: from.name,
    To: to.name,
    Made: at(made),
    Taken: at(taken),
    Delay: duration(Math.max(0, taken - made)),
    Function: label?.function,
    Site: label?.site,
  };
}

/** Pairs of a term and the nodes that describe it. What is not known is left out. */
function factsOf({ bar, steal }) {
  const facts = bar ? barFacts(bar) : steal ? stealFacts(steal) : {};
  return Object.entries(facts)
    .filter(([, value]) => value?.length > 0)
    .map(([term, value]) => [term, [value].flat()]);
}

function fillDetails(selected) {
  const entry = ([term, nodes]) =>
    element("div", {}, element("dt", {}, term), element("dd", {}, ...nodes));
  find("#details").replaceChildren(...factsOf(selected).map(entry));
}

function tipAt(timeline, x, y) {
  const { thread, strip, bar, steal } = timeline.at(x, y);
  const heading = (...nodes) => element("strong", {}, ...nodes);
  if (bar || steal) {
    const [[, name], ...others] = factsOf({ bar, steal });
    const line = ([term, nodes]) =>
      element("div", {}, element("span", { class: "site" }, `${term}: `), ...nodes);
    return [heading(...name), ...others.map(line)];
  }
  if (!strip) return thread && x < 0 ? [heading(thread.name)] : [];
  const parts = stateParts(thread, timeOf(timeline.view, x), timeOf(timeline.view, x + 1));
  return [heading(thread.name), ...parts.map((part) => element("div", {}, part))];
}
