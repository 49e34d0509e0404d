// Keeps the search form in step with the photo and the controls. htmx fetches the results.

import { watchStage } from "./stage.js";

const form = document.querySelector("#search");
const stage = document.querySelector("#stage");
const clearButton = document.querySelector("#clear");
const failure = document.querySelector("#failure");
const { box, points, gaze } = form.elements;

let gazeBeforeMarks = gaze?.options[0].value;

const isMarked = () => Boolean(box.value || points.value);

function search() {
  clearButton.hidden = !isMarked();
  form.dispatchEvent(new Event("change"));
}

// One kind of attention at a time: marks set gaze aside, and clearing them brings it back.
function mark(marks) {
  if (gaze && !isMarked()) gazeBeforeMarks = gaze.value;
  box.value = marks.box ?? "";
  points.value = marks.points ?? "";
  if (gaze) gaze.value = isMarked() ? "none" : gazeBeforeMarks;
  search();
}

watchStage(stage, {
  onBox({ x, y, width, height }) {
    mark({ box: [x, y, width, height].map((value) => value.toFixed(1)).join(",") });
  },
  onRegion(region) {
    region.setAttribute("aria-checked", region.getAttribute("aria-checked") !== "true");
    const chosen = stage.querySelectorAll('.region[aria-checked="true"]');
    mark({ points: [...chosen].map((each) => each.dataset.point).join(" ") });
  },
});

document.querySelector(".search").addEventListener("change", ({ target }) => {
  if (target.form !== form) return;
  if (target.name !== "method") {
    if (target !== gaze && isMarked()) gaze.value = gazeBeforeMarks;
    box.value = points.value = "";
  }
  search();
});

clearButton.hidden = !isMarked();
clearButton.addEventListener("click", () => mark({}));
document.addEventListener("keydown", (event) => event.key === "Escape" && isMarked() && mark({}));

document.addEventListener("htmx:afterSwap", () => (failure.hidden = true));
for (const name of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(name, () => (failure.hidden = false));
}
