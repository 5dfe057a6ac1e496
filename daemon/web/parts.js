// A series' strategy, and the parts of its merge: a group's members, and the wavelengths or states.
import { byId, cellText, element, fill, fillTable, fixed, percent, row } from "./dom.js";

/** @param {Summary} summary */
function showStrategy({ decisions }) {
  const plan = /** @type {Strategy | undefined} */ (decisions.find((each) => each.code === "strategy"));
  byId("strategy-section").hidden = !plan;
  if (!plan) return;
  byId("strategy-note").textContent = `for ${plan.laue_group}${plan.laue_group_assumed ? ", the lowest Laue group that the lattice allows" : ""}`;
  const figures = [["Start", `${plan.start_deg}°`], ["Turn by", `${plan.range_deg}°`], ["Each frame", `${plan.oscillation_deg}°`],
    ["Distance", fixed(plan.distance_mm, 0, " mm")], ["A frame's exposure", `× ${Number(plan.exposure_factor.toPrecision(2))}`],
    [`Complete to ${fixed(plan.resolution, 2, " Å")}`, percent(plan.completeness, 1)], ["Multiplicity", fixed(plan.multiplicity, 1)]];
  fill("strategy", figures.map(([name, value]) => element("div", [element("dt", [name]), element("dd", [value])])));
}

/** @param {Summary} summary */
function showMembers({ merging, settings }) {
  const members = (merging && merging.members) || [];
  byId("members-section").hidden = members.length < 2;
  const merged = members.filter((each) => !each.left_out).length;
  byId("members-note").textContent = `${merged} of ${members.length} merged${settings.group ? ` in the group ${settings.group}` : ""}`;
  fillTable("members", ["Name", "CC", "ΔCC½", "Cluster", "Cell", "Left out, since"], members.map((each) => row([
    each.name, fixed(each.cc, 2), fixed(each.delta_cc_half, 3), fixed(each.cluster, 0), cellText(each.cell), each.reason || ""],
  each.left_out ? "doubtful" : "")));
}

/** @param {Summary} summary */
function showParts({ states, wavelengths }) {
  const parts = states || wavelengths || [];
  byId("parts-section").hidden = parts.length === 0;
  byId("parts-name").textContent = states ? "States" : "Wavelengths";
  const rows = parts.map(({ name, resolution, statistics, difference_peaks: peaks }) => {
    const figure = (/** @type {string} */ key) => (statistics ? statistics.to_resolution[key] : null);
    const peak = peaks && peaks[0] ? `${fixed(peaks[0].height_sigma, 1)} σ near ${peaks[0].nearest_atom}` : "";
    return row([name, fixed(resolution, 2), percent(figure("completeness"), 1), fixed(figure("multiplicity"), 1), fixed(figure("cc_half"), 3), peak]);
  });
  fillTable("parts", ["Name", "Å", "Complete", "Multiplicity", "CC½", states ? "Highest difference" : ""], rows);
}

/** @param {Summary} summary */
export function showPlanAndParts(summary) {
  showStrategy(summary);
  showMembers(summary);
  showParts(summary);
}
