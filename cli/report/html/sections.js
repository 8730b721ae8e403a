// The parts of the page that are words and tables.

const MOST_ROWS = 200;

function fillHeader(report) {
  const { program, threads, cores, wall, work, span, busyCores, comparedThreads } = report;
  document.title = program ? `${program}: filch report` : document.title;
  find("#program").textContent = program;
  const figure = (name, value, title) =>
    element("div", { title }, element("dt", {}, name), element("dd", {}, value));
  find("#figures").append(
    figure("Time", duration(wall), "The length of the recording"),
    figure(
      "Threads",
      `${whole(threads)} on ${counted(cores, "core")}`,
      "The threads that the program asked for, and the cores that it could use",
    ),
    figure("Work", duration(work), "The CPU time of the program's own code"),
    figure("Critical path", duration(span), "No number of cores can beat it"),
    figure("Cores at work", busyCores.toFixed(2), "How many did the program's work, on average"),
  );
  if (comparedThreads === null) return;
  find("#figures").append(
    figure("Compared with", counted(comparedThreads, "thread"), "The threads of the other run"),
  );
}

function fillLegend({ activities }) {
  find(".legend").append(
    ...activities.map((activity) => element("li", {}, swatch(activity), ACTIVITY_WORDS[activity])),
  );
}

function fillVerdict({ caveats, verdict, summary }) {
  const note = (text) => element("li", {}, element("b", {}, "Note: "), text);
  find("#caveats").append(...caveats.map(note));
  filled(find("#verdict"), { class: verdict }, [summary]);
}

function fillFindings({ findings, cores, judgedCores }, show) {
  const card = (finding) => {
    const { kind, loss, title, evidence, advice } = finding;
    const button = element("button", {}, "Show in the timeline");
    button.onclick = () => show(finding);
    const of = counted(kind === "oversubscription" ? cores : judgedCores, "core");
    return element(
      "article",
      { class: "finding" },
      element("p", { class: "loss" }, somePercent(loss), element("small", {}, `of ${of} wasted`)),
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
  find("#findings").append(...findings.map(card));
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
        ...split.map((time) => percent(time, wall)),
        whole(steals),
        duration(cpu),
        `${whole(voluntary)} / ${whole(forced)}`,
      ),
    );
  }
}

/** A name over its place: the file and its folder, as a finding prints them. */
function siteCell(id, kind = "") {
  const place = [kind, pathEnd(id.site, 2)].filter(Boolean).join(" at ");
  return element("div", { title: id.site }, nameOf(id), element("div", { class: "site" }, place));
}

function fillTable(section, items, cellsOf, ifEmpty) {
  const remark = (text) => find(section).append(element("p", { class: "hint" }, text));
  const rows = items.slice(0, MOST_ROWS).map((item) => tableRow(...cellsOf(item)));
  find(`${section} tbody`).append(...rows);
  find(`${section} .table`).hidden = items.length === 0;
  if (items.length === 0) remark(ifEmpty);
  if (items.length > MOST_ROWS)
    remark(`And ${whole(items.length - MOST_ROWS)} more, listed by --json.`);
}

function fillLocks({ locks }) {
  const cells = ({ id, kind, wait, hold, hasHolds, acquisitions, contended }) => [
    siteCell(id, kind),
    splitBar([["lock_wait", wait]], locks[0].wait),
    duration(wait),
    hasHolds ? duration(hold) : "unknown",
    whole(acquisitions),
    percent(contended, acquisitions),
  ];
  fillTable("#locks", locks, cells, "No lock was recorded.");
}

function fillGrowth({ growth, comparedThreads, threads }) {
  if (comparedThreads === null) return;
  find("#growth").hidden = false;
  find("#on-few").textContent = `On ${counted(comparedThreads, "thread")}`;
  find("#on-many").textContent = `On ${counted(threads, "thread")}`;
  const cells = ({ id, few, many }) => [
    siteCell(id),
    duration(few),
    duration(many),
    `${(many / Math.max(few, 1)).toFixed(2)}×`,
  ];
  fillTable("#growth", growth, cells, "No loop, join or task was found to have grown.");
}
