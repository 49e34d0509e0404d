// Plays the drawn scanpaths against one clock, so that two tasks run in step.

const player = document.querySelector("#player");
const [play, time, clock, speed] = player.children;

let tracks = [];
let frame = null;

const seconds = (milliseconds) => `${(milliseconds / 1000).toFixed(2)} s`;

function show(now) {
  time.value = now;
  clock.textContent = seconds(now);
  time.setAttribute("aria-valuetext", seconds(now));
  for (const { line, points, stops } of tracks) {
    let begun = 0;
    for (const { element, start, end } of stops) {
      const state = `stop ${now < start ? "later" : now < end ? "now" : "past"}`;
      if (element.getAttribute("class") !== state) element.setAttribute("class", state);
      begun += now >= start;
    }
    line.setAttribute("points", points.slice(0, begun).join(" "));
  }
}

function pause() {
  cancelAnimationFrame(frame);
  frame = null;
  play.textContent = "Play";
}

function resume() {
  let now = Number(time.value === time.max ? time.min : time.value);
  let last = null;
  play.textContent = "Pause";
  frame = requestAnimationFrame(function advance(stamp) {
    now = Math.min(now + (stamp - (last ?? stamp)) * speed.value, time.max);
    last = stamp;
    show(now);
    if (now < time.max) frame = requestAnimationFrame(advance);
    else pause();
  });
}

// Call it whenever the figures have been drawn afresh.
export function resetReplay() {
  pause();
  tracks = [...document.querySelectorAll('[data-figure="replay"] .track')].map((track) => {
    const line = track.querySelector("polyline");
    const stops = [...track.querySelectorAll(".stop")].map((element) => ({
      element,
      start: Number(element.dataset.start),
      end: Number(element.dataset.end),
    }));
    return { line, points: line.getAttribute("points").split(" "), stops };
  });
  player.hidden = !tracks.length;
  if (player.hidden) return;
  const stops = tracks.flatMap((track) => track.stops);
  time.min = 0;
  time.max = Math.ceil(Math.max(0, ...stops.map(({ end }) => end)) / time.step) * time.step;
  show(0);
  if (!matchMedia("(prefers-reduced-motion: reduce)").matches) resume();
}

// The moment on show, or nothing if there is no replay.
export const replayMoment = () => (player.hidden ? "" : clock.textContent);

play.addEventListener("click", () => (frame === null ? resume() : pause()));
time.addEventListener("input", () => {
  pause();
  show(Number(time.value));
});
