// A series in words and figures.
import { byId, cellText, element, fill, fillTable, fixed, percent, row } from "./dom.js";

const GOOD_NEWS = ["centre_here", "enough_data", "strategy"];

/** @param {Summary} summary */
function figuresOf(summary) {
  const { frames, rates, statistics } = summary;
  const ofExpected = frames.expected ? ` of ${frames.expected.toLocaleString("en")}` : "";
  const hasFrames = !["merge", "unknown"].includes(summary.mode);
  const figures = hasFrames ? [["Frames", frames.ok.toLocaleString("en") + ofExpected]] : [];
  if (rates.overall && rates.recent && summary.mode === "stills") {
    figures.push(["Hit rate (lately)", `${percent(rates.overall.hit)} (${percent(rates.recent.hit)})`]);
  }
  if (rates.overall) figures.push(["Hits indexed", percent(rates.overall.indexing)]);
  figures.push(["Resolution", fixed(summary.table_one ? summary.table_one.overall.d_min : summary.resolution, 2, " Å")]);
  if (summary.space_group) {
    figures.push(["Space group", [summary.space_group, ...(summary.space_group_alternatives || []).slice(0, 2)].join(" or ") +
      ((summary.space_group_alternatives || []).length > 2 ? " or others" : "")]);
  }
  if (summary.cell) figures.push([`Cell, ${summary.bravais}`, cellText(summary.cell)]);
  if (statistics) {
    const within = summary.table_one ? summary.table_one.overall : statistics.to_resolution;
    figures.push([`Complete to ${within.d_min.toFixed(1)} Å`, percent(within.completeness, 1)], ["Multiplicity", fixed(within.multiplicity, 1)],
      ["I/σ", fixed(within.i_over_sigma, 1)], ["CC½", fixed(within.cc_half, 3)]);
  }
  return figures;
}

/**
 * @param {Advice} advice
 * @param {string} className
 */
function adviceItem({ code, text }, className) {
  const heading = code[0].toUpperCase() + code.slice(1).replace(/_/g, " ");
  return element("li", [element("b", [heading]), text], className);
}

/** @param {Summary} summary */
function showShells({ statistics, mode }) {
  byId("shells-section").hidden = !statistics;
  if (!statistics) return;
  const factors = mode === "stills" ? { r_split: "Rsplit", cc_star: "CC*" } : { r_meas: "Rmeas", r_pim: "Rpim" };
  const columns = Object.entries({ ...factors, cc_half: "CC½", cc_anomalous: "CC anom" });
  const rows = [...statistics.shells, statistics.to_resolution].map((shell) => row([
    `${shell.d_max.toFixed(2)} – ${shell.d_min.toFixed(2)}`, percent(shell.completeness, 1), fixed(shell.multiplicity, 1),
    fixed(shell.i_over_sigma, 1), ...columns.map(([key]) => fixed(shell[key], 3))]));
  fillTable("shells", ["Å", "Complete", "Multiplicity", "I/σ", ...columns.map(([, heading]) => heading)], rows);
}

/** @param {Summary} summary */
export function showSummary(summary) {
  byId("title").textContent = summary.tag || summary.series;
  byId("state").hidden = false;
  const state = `${summary.mode}, ${summary.end_reason || (summary.frames.ok ? "running" : "armed")}`;
  byId("state").textContent = summary.mode === "merge" ? "merge" : summary.mode === "unknown" ? "cut off" : state;
  byId("state").classList.toggle("running", !summary.complete && summary.mode !== "unknown");
  byId("verdict").hidden = !summary.verdict;
  byId("verdict").textContent = summary.verdict;
  byId("verdict").className = `badge ${summary.verdict}`;
  fill("figures", figuresOf(summary).map(([name, value]) => element("div", [element("dt", [name]), element("dd", [value])])));
  const notMerged = summary.not_merged && summary.mode !== "grid" && !summary.settings.wedges ? [`The data were not merged, since ${summary.not_merged}.`] : [];
  fill("judgement", summary.verdict ? [adviceItem({ code: summary.verdict, text: summary.verdict_reason || "" }, summary.verdict)] : []);
  fill("advice", [
    ...summary.decisions.map((each) => adviceItem(each, GOOD_NEWS.includes(each.code) ? "good" : "bad")),
    ...summary.warnings.map((each) => adviceItem(each, "")),
    ...notMerged.map((text) => adviceItem({ code: "not_merged", text }, ""))]);
  showShells(summary);
}
