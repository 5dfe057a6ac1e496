// One frame of a series. Only the part that is in view is fetched, and no finer than the screen can show it.
import { addressOf } from "./address.js";
import { showProfile } from "./charts.js";
import { byId, get, NotFound, request } from "./dom.js";

const MASKED = 65535;
const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("#frame"));
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const painted = document.createElement("canvas");

/** @typedef {{preview: Preview, query: string, x: number, y: number, bin: number, columns: number, counts: Uint16Array}} Tile */
/** @type {Tile | null} */
let tile = null;
/** The centre, as shares of the image's width and height; a zoom of 1 fits it all. */
const view = { x: 0.5, y: 0.5, zoom: 1 };

/**
 * Screen pixels for each of the image's, and where its corner lies.
 * @param {Preview} preview
 */
function placement({ width, height }) {
  const scale = view.zoom * Math.min(canvas.clientWidth / width, canvas.clientHeight / height);
  return { scale, left: canvas.clientWidth / 2 - view.x * width * scale, top: canvas.clientHeight / 2 - view.y * height * scale };
}

function paint() {
  if (!tile) return;
  const { counts, columns, preview } = tile;
  const black = (4 * preview.background + 12) / 10 ** Number(byId("contrast").value);
  const image = new ImageData(columns, counts.length / columns);
  const colours = new Uint32Array(image.data.buffer);
  counts.forEach((count, i) => {
    colours[i] = count === MASKED ? 0xffe8d8c8 : 0xff000000 + 0x010101 * Math.round(255 * Math.max(1 - count / black, 0));
  });
  Object.assign(painted, { width: image.width, height: image.height });
  /** @type {CanvasRenderingContext2D} */ (painted.getContext("2d")).putImageData(image, 0, 0);
  draw();
}

/**
 * @param {Preview} preview
 * @param {number} scale
 */
function drawRings({ rings }, scale) {
  pen.strokeStyle = pen.fillStyle = "#1a7f4b";
  pen.font = `${13 / scale}px sans-serif`;
  for (const { resolution, points } of rings) {
    pen.beginPath();
    points.forEach((point, i) => point && (points[i - 1] ? pen.lineTo(point[0], point[1]) : pen.moveTo(point[0], point[1])));
    pen.stroke();
    const label = points[Math.round(points.length / 8)];
    if (label) pen.fillText(`${resolution} Å`, label[0] + 4 / scale, label[1]);
  }
}

function draw() {
  if (!tile) return;
  const { preview, x, y, bin } = tile;
  const { scale, left, top } = placement(preview);
  Object.assign(canvas, { width: canvas.clientWidth * devicePixelRatio, height: canvas.clientHeight * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.transform(scale, 0, 0, scale, left, top);
  pen.beginPath();
  pen.rect(0, 0, preview.width, preview.height);
  pen.clip();
  pen.imageSmoothingEnabled = scale * bin < 2;
  pen.drawImage(painted, x, y, painted.width * bin, painted.height * bin);
  pen.lineWidth = 1 / scale;
  const radius = Math.max(5, 3.5 / scale);
  if (byId("show-rings").checked) drawRings(preview, scale);
  pen.strokeStyle = "#0b74de";
  for (const at of byId("show-predictions").checked ? preview.predictions : []) {
    pen.strokeRect(at[0] - radius, at[1] - radius, 2 * radius, 2 * radius);
  }
  pen.strokeStyle = "#e5484d";
  for (const at of byId("show-spots").checked ? preview.spots : []) {
    pen.beginPath();
    pen.arc(at[0], at[1], radius, 0, 2 * Math.PI);
    pen.stroke();
  }
}

/** @param {Tile} fetched */
function show(fetched) {
  if (!tile || tile.preview !== fetched.preview) showProfile(fetched.preview);
  tile = fetched;
  byId("frame-name").textContent = `${tile.preview.frame} of ${tile.preview.series}`;
  paint();
}

/** @param {Preview} preview */
async function fetchTile(preview) {
  const { scale, left, top } = placement(preview);
  const [x, y] = [Math.max(Math.floor(-left / scale), 0), Math.max(Math.floor(-top / scale), 0)];
  const width = Math.min(Math.ceil((canvas.clientWidth - left) / scale), preview.width) - x;
  const height = Math.min(Math.ceil((canvas.clientHeight - top) / scale), preview.height) - y;
  const bin = Math.ceil(1 / scale);
  const query = `preview/${preview.id}/pixels?x=${x}&y=${y}&width=${width}&height=${height}&bin=${bin}`;
  if ((tile && tile.query === query) || width < 1 || height < 1) return;
  const counts = new Uint16Array(await (await request(query)).arrayBuffer());
  show({ preview, query, x, y, bin, columns: Math.ceil(width / bin), counts });
}

function forgetTile() {
  tile = null;
  byId("frame-name").textContent = "";
}

/** What was last asked for, and the answer. A finished series is asked only once, since its frame may come from a file. */
const asked = { series: "", query: "", version: "", preview: /** @type {Preview | null} */ (null) };

/**
 * @param {Summary} summary
 * @param {Figure} frame null for the series' latest
 */
export async function showFrame({ series, sequence }, frame) {
  const query = `series/${series}/preview?${frame === null ? `hit=${Number(byId("hits-only").checked)}` : `frame=${frame}`}`;
  const isHeld = byId("pause").checked && tile !== null && frame === null && series === asked.series;
  const version = frame !== null && asked.preview ? asked.version : `${sequence}`;
  if (!isHeld && (query !== asked.query || version !== asked.version)) {
    const answer = await get(query);
    Object.assign(asked, { series, query, version, preview: answer.unavailable ? null : answer });
    byId("no-frame").textContent = answer.unavailable || "";
    byId("no-frame").hidden = !answer.unavailable;
    byId("image").hidden = Boolean(answer.unavailable);
  }
  byId("latest-frame").hidden = frame === null;
  byId("latest-frame").setAttribute("href", addressOf(series));
  if (!asked.preview) return forgetTile();
  return fetchTile(asked.preview).catch((error) => {
    // The daemon forgets a frame once other pages have looked at a few more, so it is asked for again.
    if (error instanceof NotFound === false) throw error;
    asked.query = "";
  });
}

/**
 * Zooms about a point on the screen, and then moves by some pixels.
 * @param {number} factor
 */
function move(factor, [x, y] = [canvas.clientWidth / 2, canvas.clientHeight / 2], [right, down] = [0, 0]) {
  if (!tile) return;
  const before = placement(tile.preview).scale;
  view.zoom = Math.min(Math.max(view.zoom * factor, 1), 200);
  const after = placement(tile.preview).scale;
  /** @type {(centre: number, offset: number, shift: number, size: number) => number} */
  const moved = (centre, offset, shift, size) => Math.min(Math.max(centre + (offset / before - (offset + shift) / after) / size, 0), 1);
  view.x = moved(view.x, x - canvas.clientWidth / 2, right, tile.preview.width);
  view.y = moved(view.y, y - canvas.clientHeight / 2, down, tile.preview.height);
  draw();
}

canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  move(event.deltaY < 0 ? 1.25 : 0.8, [event.offsetX, event.offsetY]);
}, { passive: false });
canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
canvas.addEventListener("pointermove", (event) => event.buttons === 1 && move(1, undefined, [event.movementX, event.movementY]));
byId("zoom-in").addEventListener("click", () => move(2));
byId("zoom-out").addEventListener("click", () => move(0.5));
byId("zoom-fit").addEventListener("click", () => {
  Object.assign(view, { x: 0.5, y: 0.5, zoom: 1 });
  draw();
});
byId("contrast").addEventListener("input", paint);
for (const id of ["show-spots", "show-predictions", "show-rings"]) byId(id).addEventListener("change", draw);
window.addEventListener("resize", draw);
