// The predicted speed-up against the number of cores, both on scales that double.

function drawCurve({ curve, curveTitle, curveNote, mostSpeedup }) {
  find("#curve-title").textContent = curveTitle;
  find("#curve-note").textContent = curveNote;
  const chart = find("#curve");
  const add = (tag, attributes, ...children) =>
    chart.appendChild(
      filled(document.createElementNS(chart.namespaceURI, tag), attributes, children),
    );
  const [left, right, top, bottom] = [40, 460, 22, 250];

  const mostCores = Math.max(2, ...curve.map(({ cores }) => cores));
  const powers = curve.map(({ speedup }) => Math.log2(Math.max(speedup, 1 / 256)));
  const lowest = Math.floor(Math.min(0, ...powers) + 0.05);
  const highest = Math.floor(Math.max(1, ...powers) + 0.95);
  const x = (cores) => left + (Math.log2(cores) / Math.log2(mostCores)) * (right - left);
  const y = (speedup) =>
    bottom -
    ((Math.max(Math.log2(speedup), lowest) - lowest) / (highest - lowest)) * (bottom - top);
  const line = (kind, points) =>
    add("polyline", { class: kind, points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") });

  for (let speedup = 2 ** lowest; speedup <= 2 ** highest; speedup *= 2) {
    line("grid", [
      [1, speedup],
      [mostCores, speedup],
    ]);
    add("text", { class: "left", x: left - 12, y: y(speedup) + 4 }, `${speedup}×`);
  }
  const limit = Math.max(1, mostSpeedup);
  const knee = Math.min(limit, mostCores, 2 ** highest);
  line("bound", [[1, 1], [knee, knee], ...(knee === limit ? [[mostCores, knee]] : [])]);
  line(
    "predicted",
    curve.map(({ cores, speedup }) => [cores, speedup]),
  );

  for (const { cores, speedup, time } of curve) {
    const words = `${counted(cores, "core")}: ${speedupText(speedup)}×, ${duration(time)}`;
    const point = add("circle", { cx: x(cores), cy: y(speedup), r: 4, "aria-label": words });
    point.onpointermove = (event) => showTip(event, [words]);
    point.onpointerleave = hideTip;
    add("text", { class: "value", x: x(cores), y: y(speedup) - 9 }, speedupText(speedup));
    add("text", { x: x(cores), y: bottom + 17 }, String(cores));
  }
  add(
    "text",
    { x: (left + right) / 2, y: bottom + 35 },
    "Cores. Dashed: the most that the cores and the program allow.",
  );
}
