// Figures by frame, and the cells' histograms. The daemon averages the frames, so a million cost no more than a thousand.
import { openFrame } from "./address.js";
import { byId, element, get } from "./dom.js";

const POINTS = 600;
const DOUBLE_CLICK_MS = 300;
const BY_FRAME = {
  spots: "Spots, without ice",
  resolution: "Resolution, Å",
  hit_rate: "Share of frames that are hits",
  indexed_rate: "Share of frames that are indexed",
  scale: "Scale",
  b_factor: "B factor, Å²",
  r_merge: "Rmerge",
};
const STYLE = { colors: ["#5cb3f5"], gridLineColor: "#2d3846", axisLineColor: "#2d3846", strokeWidth: 1.5, legend: "onmouseover",
  axes: { y: { axisLabelWidth: 36, pixelsPerLabel: 22 }, x: { pixelsPerLabel: 45 } }, xRangePad: 2, yRangePad: 6 };

/** @type {Map<string, {figure: HTMLElement, graph: Dygraph}>} */
const plots = new Map();
/** @type {{summary: Summary, frames: number[] | null} | null} */
let shown = null;
let pendingClick = 0;

/**
 * A plot with no points is hidden.
 * @param {string} parent
 * @param {string} key
 * @param {string} caption
 * @param {Figure[][]} points
 * @param {object} options
 */
function plot(parent, key, caption, points, options) {
  if (!plots.has(key)) {
    const area = element("div", [], "plot");
    const figure = byId(parent).appendChild(element("figure", [element("figcaption"), area]));
    figure.id = `plot-${key}`;
    plots.set(key, { figure, graph: new Dygraph(area, [[0, 0]], { ...STYLE, ...options }) });
  }
  const { figure, graph } = /** @type {{figure: HTMLElement, graph: Dygraph}} */ (plots.get(key));
  figure.hidden = points.every((point) => point[1] === null);
  figure.children[0].textContent = caption;
  if (!figure.hidden) graph.updateOptions({ file: points, ...options });
}

const fitPlots = () => plots.forEach(({ figure, graph }) => figure.offsetWidth > 0 && graph.resize());

/**
 * A rate means little for one frame, so it is taken over a twentieth of those shown, and twenty at least.
 * @param {Figure[]} values
 * @param {number} framesAPoint
 */
function smoothed(values, framesAPoint) {
  const width = Math.ceil(Math.max(values.length / 20, 20 / framesAPoint));
  return values.map((_, i) => {
    const known = /** @type {number[]} */ (values.slice(Math.max(i + 1 - width, 0), i + 1).filter((each) => each !== null));
    return known.length > 0 ? known.reduce((sum, each) => sum + each) / known.length : null;
  });
}

/**
 * Dragging across one plot zooms them all, and a double click goes back.
 * @this {{isZoomed: (axis: string) => boolean}}
 * @param {number} from
 * @param {number} to
 */
function zoom(from, to) {
  if (!shown) return;
  shown.frames = this.isZoomed("x") ? [Math.max(Math.floor(from), 0), Math.ceil(to)] : null;
  showCharts(shown.summary);
}

/**
 * Waits to see whether the click is the first of two, which zoom out instead.
 * @param {MouseEvent} event
 * @param {number} frame
 */
function openClickedFrame(event, frame) {
  clearTimeout(pendingClick);
  if (shown && event.detail === 1) pendingClick = setTimeout(openFrame, DOUBLE_CLICK_MS, shown.summary.series, frame);
}

/** @param {Summary} summary */
export async function showCharts(summary) {
  const frames = shown && shown.summary.series === summary.series ? shown.frames : null;
  shown = { summary, frames };
  /** @type {Chart} */
  const chart = await get(`series/${summary.series}/chart?points=${POINTS}${frames ? `&from=${frames[0]}&to=${frames[1] + 1}` : ""}`);
  const averaged = chart.frames_a_point > 1 ? `${chart.frames_a_point.toLocaleString("en")} frames a point; ` : "";
  byId("chart-note").textContent = averaged + (frames ? "double-click to see all" : "drag to zoom") + "; click to open a frame";
  byId("charts-section").hidden = chart.frame.length === 0;
  const scattered = summary.mode !== "rotation";
  for (const [key, caption] of Object.entries(BY_FRAME)) {
    const isRate = key.endsWith("rate");
    const values = isRate ? smoothed(summary.mode === "stills" ? chart[key] : [], chart.frames_a_point) : chart[key];
    const asDots = scattered && !isRate;
    plot("charts", key, caption, values.map((value, i) => [chart.frame[i], value]), {
      labels: ["frame", caption], dateWindow: frames, zoomCallback: zoom, includeZero: key !== "resolution",
      valueRange: key === "b_factor" && values.every((each) => Math.abs(each || 0) < 1) ? [-1, 1] : null,
      clickCallback: openClickedFrame,
      drawPoints: asDots, strokeWidth: asDots ? 0 : STYLE.strokeWidth });
  }
  fitPlots();
}

/** @param {Summary} summary */
export function showCells({ mode, cell_distribution: distribution }) {
  byId("cells-section").hidden = mode !== "stills" || !distribution;
  if (mode !== "stills" || !distribution) return;
  for (const [name, { quartiles, first_edge: first, bin_width: width, counts }] of Object.entries(distribution)) {
    const isEdge = name.length === 1;
    const isFixed = !isEdge && counts.filter((count) => count > 0).length === 1;
    const points = isFixed ? [] : [...counts, 0].map((count, i) => [first + i * width, count]);
    plot("cells", name, `${name}: median ${quartiles[1].toFixed(2)}${isEdge ? " Å" : "°"}`, points,
      { labels: [name, "crystals"], stepPlot: true, fillGraph: true, fillAlpha: 0.5, includeZero: true, yRangePad: 1 });
  }
}

/** @param {Preview | null} preview */
export function showProfile(preview) {
  const { q, intensity } = (preview && preview.radial_profile) || { q: [], intensity: [] };
  plot("profile", "radial", "Background in counts a pixel, against 1/d in 1/Å", q.map((each, i) => [each, intensity[i]]),
    { labels: ["1/d", "counts"], includeZero: true, digitsAfterDecimal: 3 });
  fitPlots();
}
