// Reads the data that write.cpp put in the page, and builds the page from it.

function takeData(node) {
  node.remove();
  return JSON.parse(node.textContent);
}

const report = takeData(find("script.summary"));
const threads = [...document.querySelectorAll("script.bars")].map(
  (node, i) => new Thread(report.workers[i].name, takeData(node), report.activities.length),
);
const steals = stealsOf(takeData(find("script.steals")));

fillHeader(report);
fillLegend(report);
fillFindings(report, (label) => showInTimeline(timeline, label));
fillThreads(report);
fillLocks(report);
fillNotes(report);
drawCurve(report);

const timeline = new Timeline(report, threads, steals);
connectControls(timeline);
