// The query photo's geometry.

export const stage = document.querySelector("#stage");
const { width, height } = stage.viewBox.baseVal;

// From the viewport's CSS pixels to the photo's. Null if it is off the photo.
export function onPhoto(x, y) {
  const point = new DOMPoint(x, y).matrixTransform(stage.getScreenCTM().inverse());
  return point.x >= 0 && point.x < width && point.y >= 0 && point.y < height ? point : null;
}

export function inViewport(x, y) {
  return new DOMPoint(x, y).matrixTransform(stage.getScreenCTM());
}

// Rounded down, so that a point by the far edge stays on the photo.
export const pointText = ({ x, y }) => [x, y].map((value) => Math.floor(value * 10) / 10).join(",");

// For text that starts "x,y".
export function regionUnder(text) {
  const [x, y] = text.split(",");
  const rows = stage.querySelector("#overlay").dataset.mask.split(" ");
  const row = rows[Math.floor((y * rows.length) / height)] ?? "";
  return stage.querySelector(`#region-${row.charCodeAt(Math.floor((x * row.length) / width)) - "A".charCodeAt(0)}`);
}
