
const TICKS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800]
  .concat([1, 2, 3, 6, 12, 24, 48, 168, 720].map((hours) => hours * 3600));
const MOST_EMPTY_ROWS = 260;
const itemOfBar = new WeakMap();

function padded(from, to) {
  const margin = Math.max((to - from) * 0.02, 0.1);
  return [from - margin, to + margin];
}

// A test's whole time, or else the time in which anything happened.
function wholeRange() {
  const items = [...runs, ...faults].filter((item) => item.start !== null);
  if (data.since !== null || !items.length) return padded(data.since ?? data.made - 60, data.made);
  return padded(Math.min(...items.map((item) => item.start)), Math.max(...items.map(endOf)));
}

// Puts each item into the first lane that is free. The items come in the order of their start.
function lanesOf(items) {
  const ends = [];
  const lanes = items.map((item) => {
    const free = ends.findIndex((end) => end <= item.start);
    const lane = free < 0 ? ends.length : free;
    ends[lane] = endOf(item);
    return lane;
  });
  return [lanes, ends.length];
}

function itemsByNode(items) {
  const found = new Map();
  for (const item of items.filter((each) => each.start !== null && isInView(each))) {
    for (const node of item.nodes) {
      if (!found.has(node)) found.set(node, []);
      found.get(node).push(item);
    }
  }
  return found;
}

function barOf(item, kind, [from, to], hasLabel) {
  const share = (time) => (Math.min(Math.max(time, from), to) - from) / (to - from);
  const width = share(endOf(item)) - share(item.start);
  const bar = element("div", `${kind} ${item.tone}`, hasLabel && width > 0.035 ? item.label : "");
  bar.classList.toggle("narrow", width < 0.008);
  bar.classList.toggle("open", item.end === null);
  bar.title = item.state ? `${item.label}: ${item.state}` : item.label;
  bar.style.left = `${100 * share(item.start)}%`;
  bar.style.width = `${100 * width}%`;
  itemOfBar.set(bar, item);
  return bar;
}

function rowOf(node, state, itsRuns, itsFaults, range, isCrowded) {
  const track = element("div", "track");
  const [faultLanes, faultCount] = lanesOf(itsFaults);
  itsFaults.forEach((fault, index) => {
    track.appendChild(barOf(fault, "band", range, true)).style.top = `${18 * faultLanes[index]}px`;
  });
  const [lanes, laneCount] = lanesOf(itsRuns);
  const margin = isCrowded ? 2 : 6;
  const top = Math.max(margin, 18 * faultCount + 3);
  const pitch = Math.max(2, Math.min(isCrowded ? 8 : 22, (isCrowded ? 32 : 176) / laneCount));
  itsRuns.forEach((run, index) => {
    const { style } = track.appendChild(barOf(run, "bar", range, pitch >= 16));
    style.top = `${top + pitch * lanes[index]}px`;
    style.height = style.lineHeight = `${pitch > 8 ? pitch - 2 : pitch - 1}px`;
  });
  const isOff = state !== "running";
  const least = isCrowded && !isOff ? 18 : 32;
  track.style.height = `${Math.max(least, top + pitch * laneCount + margin - 2)}px`;
  const name = element("div", "node", node, isOff ? element("small", "", state) : "");
  name.title = node;
  const row = element("div", "row", name, track);
  row.dataset.node = node;
  return row;
}

function drawAxis([from, to]) {
  const scale = element("div");
  byId("axis").replaceChildren(scale);
  const perSecond = scale.clientWidth / (to - from);
  const step = TICKS.find((each) => each * perSecond >= 100) ?? TICKS.at(-1);
  const first = Math.ceil(from / step) * step;
  for (let time = first; (to - time) * perSecond > 70; time += step) {
    const text = step >= 3600 ? `${day(time)} ${clock(time).slice(0, 5)}` : clock(time, step < 1 ? 2 : 0);
    scale.appendChild(element("span", "", text)).style.left = `${(time - from) * perSecond}px`;
  }
  byId("rows").style.setProperty("--first-tick", `${(first - from) * perSecond}px`);
  byId("rows").style.setProperty("--tick", `${step * perSecond}px`);
}

function drawTimeline() {
  const range = view.zoom ?? wholeRange();
  const [runsOn, faultsOn] = [itemsByNode(runs), itemsByNode(faults)];
  const nodes = new Map(data.nodes);
  for (const node of [...runsOn.keys(), ...faultsOn.keys()]) {
    if (!nodes.has(node)) nodes.set(node, "removed");
  }
  const isQuiet = ([node, state]) => state === "running" && !runsOn.has(node) && !faultsOn.has(node);
  const shown = [...nodes].filter((each) => nodes.size <= MOST_EMPTY_ROWS || !isQuiet(each));
  const rows = shown.map(([node, state]) =>
    rowOf(node, state, runsOn.get(node) ?? [], faultsOn.get(node) ?? [], range, shown.length > 24),
  );
  if (shown.length < nodes.size) {
    const rest = rowOf(`${count(nodes.size - shown.length)} more`, "running", [], [], range, false);
    rest.title = "These nodes have no job and no fault in this range of time.";
    rows.push(rest);
  }
  byId("rows").replaceChildren(...rows);
  drawAxis(range);
  byId("range").textContent = `${clock(range[0])} to ${clock(range[1])} UTC`;
  byId("reset").hidden = !view.zoom;
}

// A click picks a bar, and a drag picks a range of time.
function watchPointer(onPick, onZoom) {
  byId("rows").addEventListener("pointerdown", (down) => {
    if (down.button !== 0) return;
    const box = byId("rows").querySelector(".track").getBoundingClientRect();
    const within = (event) => Math.min(Math.max(event.clientX, box.left), box.right);
    const edges = (event) => [within(down), within(event)].sort((a, b) => a - b);
    const brush = byId("rows").appendChild(Object.assign(element("div"), { id: "brush" }));
    const dragging = new AbortController();
    const listen = (type, action) => addEventListener(type, action, { signal: dragging.signal });
    const stop = () => {
      dragging.abort();
      brush.remove();
    };
    listen("pointercancel", stop);
    listen("pointermove", (event) => {
      const [left, right] = edges(event);
      brush.style.left = `${left - byId("rows").getBoundingClientRect().left}px`;
      brush.style.width = `${right - left}px`;
    });
    listen("pointerup", (event) => {
      stop();
      const [left, right] = edges(event);
      if (right - left < 5) return onPick(itemOfBar.get(down.target) ?? null);
      const [from, to] = view.zoom ?? wholeRange();
      const timeAt = (x) => from + ((x - box.left) / box.width) * (to - from);
      onZoom([timeAt(left), Math.max(timeAt(right), timeAt(left) + 0.05)]);
    });
  });
}
