// Finds where a stream of positions rests: fixations for an eye, pauses for a pointer.

const LONGEST_GAP_MS = 150;
const PAUSE_MS = 20;

// `onRest` gets the same object again and again as a rest grows, and last with `isOver`.
// `onPause` gets it once, a moment after it begins.
// With `bridgesGaps`, a rest goes on through a gap in the positions, but a gap alone makes none.
export function restFinder({ radius, shortest, bridgesGaps = false }, onRest, onPause = () => {}) {
  let rest = null;

  function end() {
    if (rest?.duration >= shortest) onRest(Object.assign(rest, { isOver: true }));
    rest = null;
  }

  function add(x, y, time) {
    const gap = rest && time - rest.start - rest.duration;
    if (gap > LONGEST_GAP_MS && bridgesGaps) rest.start += rest.duration < shortest ? gap : 0;
    else if (gap < 0 || gap > LONGEST_GAP_MS) end();
    if (rest && Math.hypot(x - rest.x, y - rest.y) > radius) end();
    rest ??= { x, y, start: time, samples: 0 };
    rest.samples += 1;
    rest.x += (x - rest.x) / rest.samples;
    rest.y += (y - rest.y) / rest.samples;
    rest.duration = time - rest.start;
    if (rest.duration >= shortest) onRest(rest);
    else if (rest.duration >= PAUSE_MS && !rest.hasPaused) onPause(Object.assign(rest, { hasPaused: true }));
  }

  return { add, end };
}
