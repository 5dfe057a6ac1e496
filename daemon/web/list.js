// The list of all series, with its search and its pages.
import { addressOf } from "./address.js";
import { byId, element, fillTable, fixed, link, request, row } from "./dom.js";

const PAGE = 20;
let offset = 0;

/** @param {string} time */
function localTime(time) {
  const date = new Date(time);
  return `${date.toLocaleDateString("sv")} ${date.toLocaleTimeString("sv")}`; // the Swedish form is ISO's
}

/** @param {Brief} each */
const nameOf = (each) => each.tag || (each.folder || each.series).split("/").pop() || each.series;

/** @param {string | null} shown */
export async function showList(shown) {
  const search = byId("search").value.trim();
  const reply = await request(`series?limit=${PAGE}&offset=${offset}${search ? `&search=${encodeURIComponent(search)}` : ""}`);
  /** @type {Brief[]} */
  const list = await reply.json();
  const total = Number(reply.headers.get("X-Total-Count"));
  const rows = list.map((each) => row([
    link(nameOf(each), addressOf(each.series)), element("span", [each.verdict || "–"], each.verdict || ""),
    each.warnings ? `⚠ ${each.warnings}` : "", localTime(each.start_time), each.mode, each.space_group || "–",
    fixed(each.d_min || each.resolution, 2, " Å")], each.series === shown ? "shown" : ""));
  fillTable("series", ["Name", "Verdict", "", "Began", "Kind", "Space group", "Resolution"], rows);
  const range = list.length > 0 ? `${offset + 1} to ${offset + list.length} of ${total.toLocaleString("en")}` : "none";
  byId("list-note").textContent = range + (reply.headers.get("X-List-Whole") === "true" ? "" : "; more folders are being read");
  byId("newer").disabled = offset === 0;
  byId("older").disabled = offset + PAGE >= total;
}

byId("search").addEventListener("input", () => { offset = 0; });
byId("newer").addEventListener("click", () => { offset = Math.max(offset - PAGE, 0); });
byId("older").addEventListener("click", () => { offset += PAGE; });
