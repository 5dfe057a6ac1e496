// What every part of the page uses. Text only ever goes in as text, since some of it comes from the detector.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/**
 * @param {string} tag
 * @param {(string | Node)[]} children
 * @param {string} className
 */
export function element(tag, children = [], className = "") {
  const made = document.createElement(tag);
  made.append(...children);
  made.className = className;
  return made;
}

/**
 * Leaves an element alone if nothing has changed, so that a selection or a click in it is not lost.
 * @param {string} id
 * @param {Node[]} children
 */
export function fill(id, children) {
  const old = byId(id).childNodes;
  if (old.length !== children.length || children.some((child, i) => !child.isEqualNode(old[i]))) {
    byId(id).replaceChildren(...children);
  }
}

/**
 * @param {string} id
 * @param {string[]} headings
 * @param {HTMLElement[]} rows
 */
export function fillTable(id, headings, rows) {
  fill(id, [element("thead", [element("tr", headings.map((each) => element("th", [each])))]), element("tbody", rows)]);
}

/** @param {(string | Node)[]} cells */
export const row = (cells, className = "") => element("tr", cells.map((each) => element("td", [each])), className);

/**
 * @param {Figure} value
 * @param {number} decimals
 */
export const fixed = (value, decimals, unit = "") => (value === null ? "–" : value.toFixed(decimals) + unit);

/** @param {Figure} share */
export const percent = (share, decimals = 0) => fixed(share === null ? null : 100 * share, decimals, " %");

/** The daemon wants a token, or another one. */
export class Unauthorised extends Error {}
/** The daemon has no such series. */
export class NotFound extends Error {}

/** The token stays in this tab, and goes only into the requests' headers. */
export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (/** @type {string} */ value) => sessionStorage.setItem("token", value),
};

/** @param {string} path */
export async function request(path) {
  const reply = await fetch(`api/v1/${path}`, { headers: token.get() ? { Authorization: `Bearer ${token.get()}` } : {} });
  if (reply.status === 401) throw new Unauthorised();
  if (reply.status === 404) throw new NotFound();
  if (!reply.ok) throw new Error(`${path}: ${reply.status}`);
  return reply;
}

/**
 * @param {string} text
 * @param {string} address
 */
export function link(text, address) {
  return Object.assign(document.createElement("a"), { textContent: text, href: address });
}

/** @param {number[] | null} cell */
export const cellText = (cell) => (cell ? cell.map((each) => each.toFixed(1)).join("  ") : "–");

/** @param {string} path */
export const get = async (path) => (await request(path)).json();
