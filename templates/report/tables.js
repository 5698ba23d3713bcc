
const PAGE = 500;

// Rows are made a page at a time, which keeps a filter quick on the longest list.
function fillTable(id, unit, matching, total, rowFor) {
  const [body, more] = [byId(id), byId(`${id}-more`)];
  more.onclick = () => {
    const shown = body.children.length;
    body.append(...matching.slice(shown, shown + PAGE).map(rowFor));
    more.hidden = body.children.length === matching.length;
    more.textContent = `Show more of the other ${count(matching.length - body.children.length)}`;
  };
  body.replaceChildren();
  more.onclick();
  const part = matching.length === total ? "" : `${count(matching.length)} of `;
  byId(`${id}-count`).textContent = `${part}${count(total)} ${unit}${total === 1 ? "" : "s"}`;
}

function matcher(id) {
  const words = byId(id).value.toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.toLowerCase().includes(word));
}

const cell = (...children) => element("td", "", ...children);
const textCell = (...children) => element("td", "text", ...children);

function pickable(item, ...cells) {
  const row = element("tr", "", ...cells);
  row.tabIndex = 0;
  row.onclick = () => pick(item);
  row.onkeydown = (event) => event.key === "Enter" && pick(item);
  return row;
}

function drawJobs() {
  const matches = matcher("jobs-filter");
  const wordsOf = (run) => [run.label, run.user, run.state, run.partition, ...run.nodes].join(" ");
  const matching = runs.filter((run) => isInView(run) && matches(wordsOf(run)));
  fillTable("jobs", "run", matching, runs.length, (run) =>
    pickable(
      run,
      cell(run.job, " ", element("span", "muted", attemptOf(run))),
      textCell(run.name),
      cell(run.user),
      cell(stateOf(run), " ", element("span", "muted", run.remark)),
      cell(run.hostlist || "–"),
      cell(clock(run.start)),
      cell(lengthOf(run)),
    ),
  );
}

function drawFaults() {
  fillTable("faults", "fault", faults.filter(isInView), faults.length, (fault) =>
    pickable(
      fault,
      textCell(fault.label),
      cell(clock(fault.start)),
      cell(fault.end === null ? element("span", "state fault", "in force") : lengthOf(fault)),
    ),
  );
}

function drawLogs() {
  const matches = matcher("logs-filter");
  const [node, daemon] = [byId("logs-node").value, byId("logs-daemon").value];
  const onlyProblems = byId("logs-problems").checked;
  const matching = lines.filter(
    (line) =>
      (!node || line.node === node) &&
      (!daemon || line.daemon === daemon) &&
      (!onlyProblems || line.tone) &&
      // A time in whole seconds stands for any moment in that second.
      isInView({ start: line.time, end: line.time % 1 ? line.time : line.time + 1 }) &&
      matches(line.text),
  );
  fillTable("logs", "line", matching, lines.length, (line) => {
    const time = cell(clock(line.time, line.time % 1 ? 3 : 0));
    if (line.time !== null) time.title = new Date(line.time * 1000).toISOString();
    return element("tr", line.tone, time, cell(line.node), cell(line.daemon), textCell(line.text));
  });
}
