// A grid scan's heat maps, with its crystals.
import { openFrame } from "./address.js";
import { byId, cellText, element, fillTable, fixed, row } from "./dom.js";

const RAMP = [[20, 24, 52], [88, 40, 122], [190, 62, 104], [247, 140, 60], [250, 240, 150]];
/** Room for the axes' labels, in pixels. */
const MARGIN = { left: 40, top: 18, right: 12 };
const NOT_ANALYSED = [45, 56, 70];

/** @param {number} share */
function colourOf(share) {
  const place = Math.min(share, 0.999) * (RAMP.length - 1);
  const below = Math.floor(place);
  return RAMP[below].map((level, i) => level + (RAMP[below + 1][i] - level) * (place - below));
}

/**
 * The second grid of a pair shows a crystal's third coordinate. Numbers stand in the corners, clear of the centres.
 * @param {CanvasRenderingContext2D} pen
 * @param {Crystal[]} crystals
 * @param {number} index
 * @param {number} box
 */
function markCrystals(pen, crystals, index, box) {
  Object.assign(pen, { font: "bold 12px sans-serif", textAlign: "left", textBaseline: "top" });
  crystals.forEach(({ grid_index: first, centre_of_mass: centre, bounding_box: [lowest, beyond], single }, place) => {
    const down = 1 + index - first;
    if (down < 1 || down >= centre.length) return;
    const [left, top] = [lowest[0] * box, lowest[down] * box];
    Object.assign(pen, { strokeStyle: "#5fd39a", fillStyle: "#5fd39a", lineWidth: 2 });
    pen.setLineDash(single === false ? [4, 3] : []);
    pen.strokeRect(left + 1, top + 1, (beyond[0] - lowest[0]) * box - 2, (beyond[down] - lowest[down]) * box - 2);
    pen.beginPath();
    pen.arc(centre[0] * box, centre[down] * box, 3, 0, 2 * Math.PI);
    pen.fill();
    Object.assign(pen, { strokeStyle: "#000", lineWidth: 3 });
    pen.setLineDash([]);
    pen.strokeText(`${place + 1}`, left + 4, top + 4);
    pen.fillText(`${place + 1}`, left + 4, top + 4);
  });
}

/**
 * Labels the boxes' centres, in micrometres if the scan has steps.
 * @param {CanvasRenderingContext2D} pen
 * @param {GridSetting} scan
 * @param {number} index
 * @param {number} box
 */
function drawAxes(pen, { columns, rows, step_um: step, origin_um: origin }, index, box) {
  Object.assign(pen, { fillStyle: "#94a3b5", font: "11px sans-serif", textBaseline: "middle" });
  /** @type {(values: number[] | undefined, axis: number, otherwise: number) => number} */
  const along = (values, axis, otherwise) => (values ? values[axis === 1 && index % 2 === 1 ? values.length - 1 : axis] : otherwise);
  /** @type {(place: number, axis: number) => string} */
  const label = (place, axis) => `${Number((step ? along(origin, axis, 0) + place * along(step, axis, 1) : place).toFixed(1))}`;
  pen.textAlign = "center";
  for (let column = 0; column < columns; column += Math.ceil(40 / box)) pen.fillText(label(column, 0), (column + 0.5) * box, -MARGIN.top / 2);
  pen.textAlign = "right";
  for (let line = 0; line < rows; line += Math.ceil(20 / box)) pen.fillText(label(line, 1), -4, (line + 0.5) * box);
}

/**
 * The frame of a box, counted from the grid's first.
 * @param {GridSetting} scan
 * @param {number[]} place
 */
function frameOf({ columns, rows, snake, vertical }, [column, line]) {
  const [outer, inner, length] = vertical ? [column, line, rows] : [line, column, columns];
  return outer * length + (snake && outer % 2 === 1 ? length - 1 - inner : inner);
}

/** @param {number} most */
function colourScale(most) {
  const ramp = element("span", [], "ramp");
  ramp.style.background = `linear-gradient(to right, ${RAMP.map((colour) => `rgb(${colour})`)})`;
  return element("span", ["0 ", ramp, ` ${most} spots`]);
}

/**
 * @param {Grid} grid
 * @param {number} index
 * @param {Summary} summary
 * @param {number} room
 */
function heatMap({ columns, rows, spots }, index, summary, room) {
  const scans = /** @type {GridSetting[]} */ ([]).concat(summary.settings.grid || []);
  const most = spots.reduce((highest, each) => Math.max(highest, each), 20);
  const boxes = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  const colours = new ImageData(columns, rows);
  spots.forEach((count, i) => colours.data.set([...(count < 0 ? NOT_ANALYSED : colourOf(count / most)), 255], 4 * i));
  /** @type {CanvasRenderingContext2D} */ (boxes.getContext("2d")).putImageData(colours, 0, 0);

  const box = Math.min((room - MARGIN.left - MARGIN.right) / columns, 320 / rows, 56);
  const map = Object.assign(document.createElement("canvas"),
    { width: Math.ceil(columns * box) + MARGIN.left + MARGIN.right, height: Math.ceil(rows * box) + MARGIN.top });
  const pen = /** @type {CanvasRenderingContext2D} */ (map.getContext("2d"));
  pen.translate(MARGIN.left, MARGIN.top);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(boxes, 0, 0, columns * box, rows * box);
  drawAxes(pen, scans[index], index, box);
  markCrystals(pen, summary.crystals || [], index, box);

  const placeOf = (/** @type {MouseEvent} */ event) => [[event.offsetX - MARGIN.left, columns], [event.offsetY - MARGIN.top, rows]]
    .map(([px, count]) => Math.min(Math.max(Math.floor(px / box), 0), count - 1));
  map.addEventListener("pointermove", (event) => {
    const [column, line] = placeOf(event);
    const count = spots[line * columns + column];
    map.title = `column ${column}, row ${line}: ${count >= 0 ? `${count} spots` : "not analysed"}`;
  });
  const firstFrame = scans.slice(0, index).reduce((sum, each) => sum + each.columns * each.rows, 0);
  map.addEventListener("click", (event) => openFrame(summary.series, firstFrame + frameOf(scans[index], placeOf(event))));
  return element("figure", [map, element("figcaption", [`${columns} × ${rows} boxes${scans[index].step_um ? ", in µm" : ""}; `, colourScale(most)])]);
}

/**
 * @param {Grid[]} grids
 * @param {Summary} summary
 */
export function showGrids(grids, summary) {
  byId("grids-section").hidden = grids.length === 0;
  const width = byId("grids").clientWidth;
  const room = width < 500 ? width : width / Math.min(grids.length, 2) - 12;
  byId("grids").replaceChildren(...grids.map((grid, index) => heatMap(grid, index, summary, room)));
  const rows = (summary.crystals || []).map((each, place) => row([
    `${place + 1}`, each.single ? "single" : each.single === false ? "cluster" : "–", fixed(each.resolution || null, 2, " Å"),
    each.size_um ? `${each.size_um.join(" × ")} µm` : "–", `${each.total_count}`, cellText(each.cell)]));
  byId("crystals").hidden = rows.length === 0;
  fillTable("crystals", ["", "Kind", "Resolution", "Size", "Spots", "Cell"], rows);
}
