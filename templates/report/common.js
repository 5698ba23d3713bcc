"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

// Children that are strings become text nodes. Nothing on this page is ever parsed as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const count = (number) => number.toLocaleString("en");

function clock(time, decimals = 0) {
  if (time === null) return "–";
  return new Date(Math.round(time * 1000)).toISOString().slice(11, decimals ? 20 + decimals : 19);
}

const day = (time) => new Date(time * 1000).toISOString().slice(5, 10);

function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

function toneOf(state) {
  if (state === "COMPLETED") return "completed";
  if (/^(RUNNING|COMPLETING|CONFIGURING)/.test(state)) return "running";
  if (/^(REQUEUE|PREEMPTED)/.test(state)) return "requeued";
  return /FAIL|TIMEOUT|OUT_OF_MEMORY|DEADLINE/.test(state) ? "failed" : "other";
}

// Runs and faults both have nodes, a start, an end, a label and a tone.
const runs = data.runs.map((run) => ({
  ...run,
  label: `${run.job} ${run.name}`.trim(),
  tone: toneOf(run.state),
}));
const faults = data.faults.map((fault) => ({
  nodes: fault.nodes,
  start: fault.began,
  end: fault.ended,
  label: fault.text,
  tone: "fault",
}));
const lines = data.lines.map(([time, node, daemon, text]) => {
  const isError = /\b(error|fatal|panic):|\.(err|crit) |\[error\]|=error|Traceback/i.test(text);
  const tone = isError ? "failed" : /\bwarn(ing)?\b/i.test(text) ? "fault" : "";
  return { time, node, daemon, text, tone };
});

const runsOfJob = new Map();
for (const run of runs.filter((each) => each.start !== null)) {
  if (!runsOfJob.has(run.job)) runsOfJob.set(run.job, []);
  run.attempt = runsOfJob.get(run.job).push(run);
}

const endOf = (item) => item.end ?? data.made;
const lengthOf = (item) => (item.start === null ? "–" : duration(endOf(item) - item.start));
const stateOf = (run) => element("span", `state ${run.tone}`, run.state);

function attemptOf(run) {
  const total = runsOfJob.get(run.job)?.length;
  return run.attempt && total > 1 ? `run ${run.attempt} of ${total}` : "";
}

// What the reader has picked: a range of time as [from, to], and a run or fault.
const view = { zoom: null, chosen: null };

function isInView(item) {
  if (!view.zoom) return true;
  return item.start !== null && item.start <= view.zoom[1] && endOf(item) >= view.zoom[0];
}
