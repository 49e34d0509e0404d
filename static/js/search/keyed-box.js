// Draws a box on the query photo with the keyboard, starting from the region in focus.

import { stage } from "./photo.js";

const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEPS_ACROSS = 40;
const draft = stage.querySelector("#draft");
const photo = stage.viewBox.baseVal;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export function watchKeysForBox(onBox) {
  let box = null;

  function draw(next) {
    box = next;
    stage.classList.toggle("boxing", box !== null);
    for (const name of ["x", "y", "width", "height"]) draft.setAttribute(name, box?.[name] ?? 0);
  }

  function take({ key, shiftKey, target }) {
    if (!box && key.toLowerCase() === "b") draw(target.getBBox());
    else if (box && key in STEPS) draw((shiftKey ? resized : moved)(box, ...inPixels(STEPS[key])));
    else if (box && ["Enter", " ", "Escape"].includes(key)) {
      if (key !== "Escape") onBox(box);
      draw(null);
    } else return false;
    return true;
  }

  // Captured, since Enter would also choose the region, and Escape would clear the search.
  stage.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !take(event)) return;
    event.preventDefault();
    event.stopPropagation();
  }, true);
  for (const name of ["focusout", "pointerdown"]) stage.addEventListener(name, () => box && draw(null));
}

const inPixels = ([across, down]) => [(across * photo.width) / STEPS_ACROSS, (down * photo.height) / STEPS_ACROSS];

function moved({ x, y, width, height }, across, down) {
  return { x: clamp(x + across, 0, photo.width - width), y: clamp(y + down, 0, photo.height - height), width, height };
}

function resized({ x, y, width, height }, across, down) {
  const [narrowest, lowest] = inPixels([1, 1]);
  return { x, y, width: clamp(width + across, narrowest, photo.width - x), height: clamp(height + down, lowest, photo.height - y) };
}
