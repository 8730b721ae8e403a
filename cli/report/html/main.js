// Reads the data that write.cpp put in the page, and builds the page from it.

function takeData(node) {
  node.remove();
  return JSON.parse(node.textContent);
}

const report = takeData(find("script.summary"));
const mixed = document.querySelectorAll("script.mixed");
const threads = [...document.querySelectorAll("script.bars")].map(
  (node, i) => new Thread(report, i, takeData(node), takeData(mixed[i])),
);
const steals = stealsOf(takeData(find("script.steals")), threads);

fillHeader(report);
fillLegend(report);
fillVerdict(report);
fillFindings(report, (finding) => selection.showFinding(finding));
fillThreads(report);
fillGrowth(report);
fillLocks(report);
drawCurve(report);

const timeline = new Timeline(report, threads, steals);
const selection = new Selector(timeline);
connectControls(timeline, selection);
