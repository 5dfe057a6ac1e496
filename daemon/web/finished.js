// The finished data set: Table 1, and the first map with its peaks.
import { byId, element, fill, fillTable, fixed, percent, request, row } from "./dom.js";

const LISTED_PEAKS = 5;

/** @param {Summary} summary */
function showTableOne({ table_one: table, mode }) {
  byId("table-one-section").hidden = !table;
  if (!table) return;
  const anomalous = table.anomalous_resolution ? `anomalous signal to ${fixed(table.anomalous_resolution, 2, " Å")}` : "no anomalous signal";
  byId("table-one-note").textContent = `limited by the ${table.limited_by}; Wilson B ${fixed(table.wilson_b, 1, " Å²")}; ${anomalous}`;
  const [factor, heading] = mode === "stills" ? ["r_split", "Rsplit"] : ["r_meas", "Rmeas"];
  const rows = Object.entries({ Overall: table.overall, Inner: table.inner, Outer: table.outer }).map(([name, shell]) => row([
    name, `${shell.d_max.toFixed(2)} – ${shell.d_min.toFixed(2)}`, percent(shell.completeness, 1), fixed(shell.multiplicity, 1),
    fixed(shell.i_over_sigma, 1), fixed(shell[factor], 3), fixed(shell.cc_half, 3), percent(shell.anomalous_completeness, 1),
    fixed(shell.cc_anomalous, 2)]));
  fillTable("table-one", ["", "Å", "Complete", "Multiplicity", "I/σ", heading, "CC½", "Anom. complete", "CC anom"], rows);
}

/**
 * @param {string} id
 * @param {string} heading
 * @param {Peak[]} peaks
 */
function showPeaks(id, heading, peaks) {
  const rows = peaks.slice(0, LISTED_PEAKS).map((peak) => row([
    `${fixed(peak.distance, 1, " Å")} from ${peak.nearest_atom}`, fixed(peak.height_sigma, 1), peak.position.map((each) => each.toFixed(1)).join(", ")]));
  fillTable(id, [heading, "σ", "Position, Å"], rows);
}

/** @param {Summary} summary */
async function showModel({ model, series }) {
  byId("model-section").hidden = !model;
  if (!model) return;
  byId("model-note").textContent = `R ${fixed(model.r_work, 3)}, R-free ${fixed(model.r_free, 3)}. ${model.note}`;
  const picture = element("img");
  const drawing = await (await request(`series/${series}/density`)).text(); // an image's own request cannot bear the token
  picture.setAttribute("src", `data:image/svg+xml,${encodeURIComponent(drawing)}`);
  picture.setAttribute("alt", "The density round the highest peaks");
  fill("density", [picture]);
  showPeaks("difference-peaks", "Difference peaks", model.difference_peaks);
  showPeaks("anomalous-peaks", "Anomalous peaks", model.anomalous_peaks);
}

/** @param {Summary} summary */
export async function showFinished(summary) {
  showTableOne(summary);
  await showModel(summary);
}
