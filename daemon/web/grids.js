// A grid scan's heat maps, with its crystals.
import { byId, element } from "./dom.js";

const RAMP = [[20, 24, 52], [88, 40, 122], [190, 62, 104], [247, 140, 60], [250, 240, 150]];
const NOT_ANALYSED = [45, 56, 70];

/** @param {number} share */
function colourOf(share) {
  const place = Math.min(share, 0.999) * (RAMP.length - 1);
  const below = Math.floor(place);
  return RAMP[below].map((level, i) => level + (RAMP[below + 1][i] - level) * (place - below));
}

/**
 * The second grid of a pair shows a crystal's third coordinate.
 * @param {CanvasRenderingContext2D} pen
 * @param {Crystal[]} crystals
 * @param {number} index
 * @param {number} box
 */
function markCrystals(pen, crystals, index, box) {
  const own = crystals.filter((each) => index - each.grid_index >= 0 && index - each.grid_index < each.centre_of_mass.length - 1);
  own.forEach(({ grid_index: first, centre_of_mass: centre, bounding_box: [lowest, beyond] }, rank) => {
    const down = 1 + index - first;
    pen.strokeStyle = pen.fillStyle = "#5fd39a";
    pen.lineWidth = 2;
    pen.strokeRect(lowest[0] * box, lowest[down] * box, (beyond[0] - lowest[0]) * box, (beyond[down] - lowest[down]) * box);
    pen.beginPath();
    pen.arc(centre[0] * box, centre[down] * box, 9, 0, 2 * Math.PI);
    pen.fill();
    Object.assign(pen, { fillStyle: "#000", font: "bold 12px sans-serif", textAlign: "center", textBaseline: "middle" });
    pen.fillText(`${rank + 1}`, centre[0] * box, centre[down] * box + 1);
  });
}

/**
 * @param {Grid[]} grids
 * @param {Crystal[]} crystals
 */
export function showGrids(grids, crystals) {
  byId("grids-section").hidden = grids.length === 0;
  const room = byId("grids").clientWidth / Math.min(grids.length, 2) - 12;
  byId("grids").replaceChildren(...grids.map(({ columns, rows, spots }, index) => {
    const most = spots.reduce((highest, each) => Math.max(highest, each), 0);
    const boxes = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
    const colours = new ImageData(columns, rows);
    spots.forEach((count, i) => colours.data.set([...(count < 0 ? NOT_ANALYSED : colourOf(count / Math.max(most, 20))), 255], 4 * i));
    /** @type {CanvasRenderingContext2D} */ (boxes.getContext("2d")).putImageData(colours, 0, 0);

    const box = Math.min(room / columns, 320 / rows, 56);
    const map = Object.assign(document.createElement("canvas"), { width: Math.ceil(columns * box), height: Math.ceil(rows * box) });
    const pen = /** @type {CanvasRenderingContext2D} */ (map.getContext("2d"));
    pen.imageSmoothingEnabled = false;
    pen.drawImage(boxes, 0, 0, map.width, map.height);
    markCrystals(pen, crystals, index, box);
    map.addEventListener("pointermove", (event) => {
      const [column, line] = [Math.floor(event.offsetX / box), Math.floor(event.offsetY / box)];
      const count = spots[line * columns + column];
      map.title = `column ${column}, row ${line}: ${count >= 0 ? `${count} spots` : "not analysed"}`;
    });
    return element("figure", [map, element("figcaption", [`${columns} × ${rows} boxes; the brightest has ${most} spots`])]);
  }));
}
