
function drawFigures() {
  const jobsWith = (test) => new Set(runs.filter(test).map((run) => run.job)).size;
  const figures = [
    ["Compute nodes", data.nodes.length - 1, ""],
    ["Jobs", jobsWith(() => true), ""],
    ["Failed runs", runs.filter((run) => run.tone === "failed").length, "failed"],
    ["Faults", faults.length, "fault"],
  ];
  for (const [name, number, tone] of figures) {
    const parts = [element("dt", "", name), element("dd", "", count(number))];
    byId("figures").append(element("div", number ? tone : "", ...parts));
  }
  for (const tone of ["completed", "running", "failed", "requeued", "other", "fault"]) {
    byId("legend").append(element("span", `state ${tone}`, tone));
  }
}

function drawDetail() {
  const item = view.chosen;
  // All runs of a job light up together, which shows where a requeued one went.
  const isChosen = (other) => other === item || (item?.job && other.job === item.job);
  for (const bar of byId("rows").querySelectorAll(".bar, .band")) {
    bar.classList.toggle("chosen", Boolean(isChosen(itemOfBar.get(bar))));
  }
  if (!item) {
    const hint = "Click a job or fault for its details. Drag across a time to narrow the whole page to it.";
    return byId("detail").replaceChildren(element("span", "muted", hint));
  }
  const facts = item.job ? [attemptOf(item), item.remark, item.user, item.partition, item.hostlist] : [];
  const parts = [element("strong", "", item.label), item.job ? stateOf(item) : ""];
  if (item.start !== null) {
    facts.push(`${clock(item.start, 3)} to ${item.end === null ? "the end" : clock(item.end, 3)}`, lengthOf(item));
  }
  parts.push(element("span", "muted", facts.filter(Boolean).join(" · ")));
  if (item.start !== null) {
    const button = element("button", "", "Zoom to it");
    button.onclick = () => zoom(padded(item.start, endOf(item)));
    parts.push(button);
  }
  byId("detail").replaceChildren(...parts);
}

function pick(item) {
  view.chosen = item;
  drawDetail();
}

function zoom(range) {
  view.zoom = range;
  for (const draw of [drawTimeline, drawDetail, drawJobs, drawFaults, drawLogs]) draw();
}

for (const node of [...data.packs, ...data.nodes.map(([name]) => name)]) {
  byId("logs-node").append(new Option(node));
}
for (const daemon of [...new Set(lines.map((line) => line.daemon))].sort()) {
  byId("logs-daemon").append(new Option(daemon));
}
for (const control of ["filter", "node", "daemon", "problems"]) {
  byId(`logs-${control}`).addEventListener("input", drawLogs);
}
byId("jobs-filter").addEventListener("input", drawJobs);
byId("reset").addEventListener("click", () => zoom(null));
addEventListener("resize", () => drawAxis(view.zoom ?? wholeRange()));
watchPointer(pick, zoom);
drawFigures();
zoom(null);
