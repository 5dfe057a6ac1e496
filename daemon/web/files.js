// A series' result files, to download.
import { byId, element, fill, get, link, request, token } from "./dom.js";

/** @param {number} bytes */
const sizeText = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);

/** @param {Summary} summary */
export async function showFiles({ series, complete, mode }) {
  /** @type {{name: string, bytes: number}[]} */
  const files = complete || mode === "unknown" ? await get(`series/${series}/files`) : [];
  byId("files-section").hidden = files.length === 0;
  fill("files", files.map(({ name, bytes }) => {
    const own = link(name, `api/v1/series/${series}/files/${encodeURIComponent(name)}`);
    Object.assign(own, name.endsWith(".html") ? { target: "_blank" } : { download: name });
    return element("li", [own, element("small", [sizeText(bytes)])]);
  }));
}

// A plain link cannot bear the token, so the file is fetched first.
byId("files").addEventListener("click", async (event) => {
  const clicked = event.target;
  if (!token.get() || !(clicked instanceof HTMLAnchorElement)) return;
  event.preventDefault();
  const address = URL.createObjectURL(await (await request(clicked.href.split("api/v1/").pop() || "")).blob());
  Object.assign(link("", address), { download: clicked.textContent }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60000);
});
