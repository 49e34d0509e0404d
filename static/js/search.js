// Keeps the search form in step with the photo and the controls. htmx fetches the results.

import { watchStage } from "./stage.js";

const form = document.querySelector("#search");
const stage = document.querySelector("#stage");
const clearButton = document.querySelector("#clear");
const failure = document.querySelector("#failure");
const { box, points, gaze, target: fittedTarget } = form.elements;

let gazeBeforeMarks = gaze?.options[0].value;

const isMarked = () => Boolean(box.value || points.value);
const canClear = () => isMarked() || Boolean(fittedTarget.value);

function search() {
  clearButton.hidden = !canClear();
  form.dispatchEvent(new Event("change"));
}

// One kind of attention at a time: marks set gaze aside, and clearing them brings it back.
function mark(marks) {
  if (gaze && !isMarked()) gazeBeforeMarks = gaze.value;
  box.value = marks.box ?? "";
  points.value = marks.points ?? "";
  fittedTarget.value = "";
  if (gaze) gaze.value = isMarked() ? "none" : gazeBeforeMarks;
  search();
}

function regionUnder(point) {
  const [x, y] = point.split(",");
  const { width, height } = stage.viewBox.baseVal;
  const rows = stage.querySelector("#overlay").dataset.mask.split(" ");
  const row = rows[Math.floor((y * rows.length) / height)] ?? "";
  return row.charCodeAt(Math.floor((x * row.length) / width)) - "A".charCodeAt(0);
}

watchStage(stage, {
  onBox({ x, y, width, height }) {
    mark({ box: [x, y, width, height].map((value) => value.toFixed(1)).join(",") });
  },
  // The click itself is kept, so that another method's regions are asked about the same spot.
  onRegion(region, click) {
    const isInRegion = (point) => `region-${regionUnder(point)}` === region.id;
    const before = points.value.split(" ").filter(Boolean);
    const others = before.filter((point) => !isInRegion(point));
    const isAdded = others.length === before.length;
    const clicked = click && `${click.x.toFixed(1)},${click.y.toFixed(1)}`;
    if (isAdded) others.push(clicked && isInRegion(clicked) ? clicked : region.dataset.point);
    region.setAttribute("aria-checked", isAdded);
    mark({ points: others.join(" ") });
  },
});

document.querySelector(".search").addEventListener("change", ({ target }) => {
  if (target.form !== form) return;
  if (target.name !== "method") {
    if (target !== gaze && isMarked()) gaze.value = gazeBeforeMarks;
    box.value = points.value = fittedTarget.value = "";
  }
  search();
});

clearButton.hidden = !canClear();
clearButton.addEventListener("click", () => mark({}));
document.addEventListener("keydown", (event) => event.key === "Escape" && canClear() && mark({}));

document.addEventListener("htmx:afterSwap", () => (failure.hidden = true));
for (const name of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(name, () => (failure.hidden = false));
}
