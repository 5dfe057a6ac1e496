// Asks the daemon twice a second, and shows the latest series or the one that was chosen.
import { chosen } from "./address.js";
import { showCells, showCharts } from "./charts.js";
import { byId, element, fill, fixed, get, NotFound, percent, token, Unauthorised } from "./dom.js";
import { showFiles } from "./files.js";
import { showFinished } from "./finished.js";
import { showGrids } from "./grids.js";
import { showList } from "./list.js";
import { showPlanAndParts } from "./parts.js";
import { showSummary } from "./summary.js";
import { showFrame } from "./viewer.js";

const PAUSE_MS = 500;

let shownVersion = "";
/** @type {{status: Status, seconds: number} | null} */
let earlier = null;
let latency = "–";

/** @param {Status} status */
function showLoad(status) {
  if (status.workers.length === 0) return; // as in `braggd view`
  const now = { status, seconds: performance.now() / 1000 };
  const before = earlier && earlier.status.workers.length === status.workers.length ? earlier : now;
  if (before !== now && now.seconds - before.seconds < 1) return;
  earlier = now;
  const seconds = Math.max(now.seconds - before.seconds, 1);
  let frames = 0;
  const loads = status.workers.map((worker, i) => {
    frames += worker.frames - before.status.workers[i].frames;
    const load = Math.min(Math.max((worker.busy_seconds - before.status.workers[i].busy_seconds) / seconds, 0), 1);
    const meter = element("meter");
    meter.setAttribute("value", load.toFixed(2));
    return element("span", [`${worker.device} `, meter, ` ${percent(load)}`]);
  });
  if (frames > 0) latency = fixed((1000 * (status.latency_seconds - before.status.latency_seconds)) / frames, 0, " ms");
  const figures = [status.sources_connected ? "detector connected" : "no detector is connected",
    `${fixed(Math.max(frames, 0) / seconds, 0)} frames/s`, `latency ${latency}`, `${status.queued_frames} queued`];
  fill("load", [...loads, ...figures.map((each) => element("span", [each]))]);
}

/** @param {string} text */
function showNoSeries(text) {
  byId("title").textContent = text;
  for (const id of ["state", "verdict", "results", "frame-section"]) byId(id).hidden = true;
  shownVersion = "";
}

/** @param {string} id */
async function showSeries(id) {
  /** @type {Summary} */
  const summary = await get(`series/${encodeURIComponent(id)}`);
  byId("results").hidden = false;
  byId("frame-section").hidden = summary.mode === "merge";
  const version = [id, summary.sequence, summary.warnings.length, summary.decisions.length, window.innerWidth].join();
  if (version !== shownVersion) {
    shownVersion = version;
    showSummary(summary);
    showPlanAndParts(summary);
    showCells(summary);
    showGrids(summary.mode === "grid" ? await get(`series/${id}/grids`) : [], summary);
    await Promise.all([showFinished(summary), showFiles(summary), showCharts(summary)]);
  }
  if (summary.mode !== "merge") await showFrame(summary, chosen().frame);
}

async function refresh() {
  /** @type {Status} */
  const status = await get("status");
  showLoad(status);
  byId("follow").hidden = !chosen().series;
  const id = chosen().series || ((await get("series?limit=1"))[0] || {}).series;
  try {
    if (id) await showSeries(id);
    else showNoSeries(status.workers.length > 0 ? "Waiting for a series" : "There are no results in this folder");
  } catch (error) {
    if (error instanceof NotFound === false) throw error;
    showNoSeries("There is no such series");
  }
  await showList(id);
}

async function keepRefreshing() {
  try {
    if (!document.hidden && byId("sign-in").hidden) await refresh();
    byId("offline").hidden = true;
  } catch (error) {
    shownVersion = "";
    if (error instanceof Unauthorised) {
      byId("sign-in-note").textContent = token.get() ? "That token is wrong." : "These results need a token.";
      showSignIn(true);
    } else {
      byId("offline").hidden = false;
      if (error instanceof TypeError === false) console.warn(error);
    }
  }
  setTimeout(keepRefreshing, PAUSE_MS);
}

/** @param {boolean} isShown */
function showSignIn(isShown) {
  byId("sign-in").hidden = !isShown;
  byId("main").hidden = isShown;
  if (isShown) showNoSeries("");
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  token.set(byId("token").value.trim());
  byId("token").value = "";
  showSignIn(false);
});
byId("follow").addEventListener("click", () => { location.hash = ""; });
byId("series").addEventListener("click", (event) => event.target instanceof HTMLAnchorElement && window.scrollTo(0, 0));
keepRefreshing();
