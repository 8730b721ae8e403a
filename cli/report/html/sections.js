// The parts of the page that are words and tables.

const MOST_LOCKS = 200;

function fillHeader({ program, threads, cores, wall, work, span }) {
  document.title = program ? `${program}: filch report` : document.title;
  find("#program").textContent = program;
  const figure = (name, value, title) =>
    element("div", { title }, element("dt", {}, name), element("dd", {}, value));
  const ratio = (time) => (time > 0 ? `${threeDigits(work / time)}×` : "none");
  find("#figures").append(
    figure("Time", duration(wall), "The length of the recording"),
    figure(
      "Threads",
      `${whole(threads)} on ${counted(cores, "core")}`,
      "The pool's size, and the cores that it could use",
    ),
    figure("Work", duration(work), "The time that one core would take"),
    figure("Span", duration(span), "The critical path: no number of cores can beat it"),
    figure("Speed-up", ratio(wall), "Work over time"),
    figure("Parallelism", ratio(span), "Work over span"),
  );
}

function fillLegend({ activities }) {
  find(".legend").append(
    ...activities.map((activity) => element("li", {}, swatch(activity), ACTIVITY_WORDS[activity])),
  );
}

function fillFindings({ findings, labels, judgedCores }, show) {
  const card = ({ loss, title, evidence, advice, culprit }) => {
    const button = element("button", {}, "Show in the timeline");
    button.onclick = () => show(culprit);
    button.hidden = !labels.some((label) => nameOf(label) === nameOf(culprit));
    return element(
      "article",
      { class: "finding" },
      element(
        "p",
        { class: "loss" },
        percent(loss, 1),
        element("small", {}, `of ${counted(judgedCores, "core")} wasted`),
      ),
      element(
        "div",
        {},
        element("h3", {}, title),
        element("p", {}, evidence),
        element("p", {}, element("b", {}, "Try: "), advice),
      ),
      button,
    );
  };
  const healthy = `No fault found on ${counted(judgedCores, "core")}.`;
  find("#findings").append(
    ...(findings.length > 0 ? findings.map(card) : [element("h3", { class: "healthy" }, healthy)]),
  );
}

const tableRow = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));

/** A bar of `parts`, each an activity and a time, in which `full` is the whole width. */
function splitBar(parts, full) {
  const piece = ([activity, time]) =>
    element("span", {
      style: `width: ${(100 * time) / full}%; background: var(--${activity})`,
      title: `${duration(time)} ${ACTIVITY_WORDS[activity]}`,
    });
  return element("div", { class: "split" }, ...parts.filter(([, time]) => time > 0).map(piece));
}

function fillThreads({ workers, activities, wall }) {
  const rows = find("#threads tbody");
  for (const { name, split, cpu, steals, voluntary, forced } of workers) {
    rows.append(
      tableRow(
        element("div", { title: name }, name),
        splitBar(
          activities.map((activity, i) => [activity, split[i]]),
          wall,
        ),
        percent(split[activities.indexOf("working")], wall),
        duration(cpu),
        ...[steals, voluntary, forced].map(whole),
      ),
    );
  }
}

function fillLocks({ locks }) {
  for (const { id, wait, hold, acquisitions, contended } of locks.slice(0, MOST_LOCKS)) {
    const site = element("div", { class: "site" }, id.name ? id.site : "");
    find("#locks tbody").append(
      tableRow(
        element("div", { title: `${id.name} ${id.site}` }, nameOf(id), site),
        splitBar([["lock_wait", wait]], locks[0].wait),
        duration(wait),
        duration(hold),
        whole(acquisitions),
        percent(contended, acquisitions),
      ),
    );
  }
  const remark = (text) => find("#locks").append(element("p", { class: "hint" }, text));
  find("#locks .table").hidden = locks.length === 0;
  if (locks.length === 0)
    remark("No filch::mutex was taken. Other kinds of lock are not recorded.");
  if (locks.length > MOST_LOCKS) {
    remark(`And ${whole(locks.length - MOST_LOCKS)} with shorter waits, which --json lists.`);
  }
}

function fillNotes({ notes }) {
  find("#notes").append(...notes.map((note) => element("li", {}, note)));
}
