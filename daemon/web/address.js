// What the page shows is in its address, as in #series=ID&frame=12. With no series, it follows the latest.
import { byId } from "./dom.js";

export function chosen() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const frame = parts.get("frame") || "";
  return { series: parts.get("series"), frame: /^\d{1,8}$/.test(frame) ? Number(frame) : null };
}

/**
 * @param {string} series
 * @param {Figure} frame
 */
export const addressOf = (series, frame = null) => `#series=${encodeURIComponent(series)}${frame === null ? "" : `&frame=${frame}`}`;

/**
 * @param {string} series
 * @param {number} frame
 */
export function openFrame(series, frame) {
  location.hash = addressOf(series, frame);
  byId("frame-section").scrollIntoView({ block: "nearest" });
}
