// Asks the daemon twice a second, and shows the latest series or the one that was chosen.
import { showCells, showCharts } from "./charts.js";
import { byId, element, fill, fillTable, fixed, get, percent, row } from "./dom.js";
import { showFinished } from "./finished.js";
import { showGrids } from "./grids.js";
import { showSummary } from "./summary.js";
import { showLatestFrame } from "./viewer.js";

const PAUSE_MS = 500;

/** @type {string | null} */
let chosen = null;
let shownVersion = "";
/** @type {{status: Status, seconds: number} | null} */
let earlier = null;
let latency = "–";

/** @param {Status} status */
function showLoad(status) {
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
  const figures = [`${fixed(Math.max(frames, 0) / seconds, 0)} frames/s`, `latency ${latency}`, `${status.queued_frames} queued`];
  fill("load", [...loads, ...figures.map((each) => element("span", [each]))]);
}

/**
 * @param {Brief[]} list
 * @param {string} shown
 */
function showList(list, shown) {
  const rows = list.map((each) => {
    const name = element("button", [each.tag || each.series]);
    name.dataset.series = each.series;
    const cells = [new Date(each.start_time).toLocaleTimeString([], { hour12: false }), name, each.verdict || "–", each.mode,
      each.frames.ok.toLocaleString("en"), each.space_group || "–", fixed(each.d_min || each.resolution, 2, " Å")];
    return row(cells, each.series === shown ? "shown" : "");
  });
  fillTable("series", ["Began", "Name", "Verdict", "Kind", "Frames", "Space group", "Resolution"], rows);
}

async function showSeries() {
  /** @type {Brief[]} */
  const list = await get("series");
  if (!list.some((each) => each.series === chosen)) chosen = null;
  byId("follow").hidden = chosen === null;
  if (list.length === 0) return;
  const id = chosen || list[0].series;
  showList(list, id);
  /** @type {Summary} */
  const summary = await get(`series/${id}`);
  const version = [id, summary.sequence, summary.warnings.length, summary.decisions.length, window.innerWidth].join();
  if (version === shownVersion) return;
  shownVersion = version;
  showSummary(summary);
  showFinished(summary);
  showCells(summary);
  showGrids(summary.mode === "grid" ? await get(`series/${id}/grids`) : [], summary.crystals || []);
  await showCharts(summary);
}

/** @param {() => Promise<void>} refresh */
async function keepRefreshing(refresh) {
  try {
    if (!document.hidden) await refresh();
    byId("offline").hidden = true;
  } catch (error) {
    byId("offline").hidden = false;
    shownVersion = "";
    if (error instanceof TypeError === false) console.warn(error);
  }
  setTimeout(keepRefreshing, PAUSE_MS, refresh);
}

byId("series").addEventListener("click", (event) => {
  chosen = /** @type {HTMLElement} */ (event.target).dataset.series || chosen;
});
byId("follow").addEventListener("click", () => { chosen = null; });

keepRefreshing(async () => {
  showLoad(await get("status"));
  await showSeries();
  await showLatestFrame();
});
