// Runs one trial of a study: shows the photo, records the bubble, and sends the trace.

import { watchBubble } from "./study-bubble.js";
import { Trace } from "./study-trace.js";

const SENT_OR_NO_LONGER_WANTED = [204, 404, 409, 410];

const form = document.querySelector("#trial");
const [stage, start, next, clock, problem, broken] = ["stage", "start", "next", "clock", "problem", "broken"].map(
  (id) => document.getElementById(id),
);
const longestMs = Number(form.dataset.longestMs);
const trace = new Trace(form.action, longestMs);
let isRecording = false;
let shownWidth = 0;

function begin() {
  start.hidden = true;
  stage.hidden = false;
  stage.focus({ preventScroll: true });
  next.disabled = !trace.samples.length;
  isRecording = true;
  if (!document.hidden) trace.run();
  setInterval(tick, 50);
}

function tick() {
  if (!isRecording) return;
  const leftMs = longestMs - trace.elapsedMs;
  if ("timed" in form.dataset) clock.textContent = `· ${Math.ceil(leftMs / 1000)} s left`;
  if (leftMs <= 0) finish();
}

function onBubble(point, device) {
  if (!isRecording) return;
  trace.add(point, device);
  next.disabled = false;
  // One place is kept for the sample that closes the bubble.
  if (trace.samples.length >= Number(form.dataset.mostSamples) - 1) finish();
}

async function finish() {
  isRecording = false;
  trace.pause();
  shownWidth ||= stage.getBoundingClientRect().width;
  stage.hidden = next.disabled = true;
  const response = await fetch(form.action, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-CSRFToken": form.elements.csrfmiddlewaretoken.value },
    body: JSON.stringify({ duration_ms: trace.elapsedMs, shown_width: shownWidth, samples: trace.samples }),
  }).catch(() => null);
  if (SENT_OR_NO_LONGER_WANTED.includes(response?.status)) {
    trace.forget();
    location.replace(location.pathname);
    return;
  }
  const cause = !response ? "Check your connection." : response.status === 429 ? "Wait a moment." : "Reloading may help.";
  problem.textContent = `This photo is not saved yet, but nothing is lost. ${cause}`;
  next.textContent = "Send again";
  problem.hidden = next.hidden = next.disabled = false;
  next.focus();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  finish();
});
start.addEventListener("click", begin);
watchBubble(stage, onBubble);
document.addEventListener("visibilitychange", () => isRecording && (document.hidden ? trace.pause() : trace.run()));
addEventListener("pagehide", () => isRecording && trace.pause());

const photo = stage.querySelector("img");
photo.decode().then(
  () => {
    // A second <img> might fetch the photo again, as it is never cached.
    const sharp = stage.querySelector("canvas");
    [sharp.width, sharp.height] = [photo.naturalWidth, photo.naturalHeight];
    sharp.getContext("2d").drawImage(photo, 0, 0);
    if (!("waits" in form.dataset)) return begin();
    start.hidden = false;
    start.focus({ preventScroll: true });
  },
  () => (broken.hidden = false),
);
