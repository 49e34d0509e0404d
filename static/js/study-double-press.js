// The photo takes the place of its button, so the second half of a double press would land on it.

const DOUBLE_PRESS_MS = 500;
const DOUBLE_PRESS_PX = 32;
const LAST_PRESS = "study-last-press";

/** The next photo is on a new page, and a taller one covers the place of "Next photo". */
export function passOn({ timeStamp, clientX, clientY, detail }) {
  sessionStorage.setItem(LAST_PRESS, JSON.stringify({ at: performance.timeOrigin + timeStamp, clientX, clientY, detail }));
}

/** The click that the page before passed on, if any. */
export function passedOn() {
  const press = JSON.parse(sessionStorage.getItem(LAST_PRESS));
  sessionStorage.removeItem(LAST_PRESS);
  return press && { ...press, timeStamp: press.at - performance.timeOrigin };
}

/** Keeps from `stage` what merely repeats `first`, the click that showed it. */
export function ignoreSecondPress(first, stage) {
  const listening = new AbortController();
  const isByKey = first.detail === 0;
  const isSoon = (event) => event.timeStamp - first.timeStamp < DOUBLE_PRESS_MS;
  const isNear = (event) => Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) < DOUBLE_PRESS_PX;

  function isRepeat(event) {
    if (event.type === "keydown") return [" ", "Enter"].includes(event.key) && (isSoon(event) || event.repeat);
    // The system counts clicks by the user's own setting, which may be slower than ours.
    return event.detail > 1 || (!isByKey && isSoon(event) && isNear(event));
  }

  function filter(event) {
    if (isRepeat(event)) {
      event.stopImmediatePropagation();
      if (event.type === "keydown") event.preventDefault();
    } else if (["click", "keydown"].includes(event.type)) {
      listening.abort();
    }
  }

  for (const name of ["pointerdown", "pointermove", "click", "keydown"]) {
    stage.addEventListener(name, filter, { capture: true, signal: listening.signal });
  }
}
