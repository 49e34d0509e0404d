// Runs one trial of a study: shows the photo, records the bubble, and sends the trace.

import { watchBubble } from "./study-bubble.js";
import { ignoreSecondPress, passedOn, passOn } from "./study-double-press.js";
import * as storage from "./study-storage.js";
import { Trace } from "./study-trace.js";

const SENT_OR_NO_LONGER_WANTED = [204, 404, 409, 410];
const SAVED_EVERY_MS = 1000;
const MAX_KEEPALIVE_BYTES = 60_000;

const form = document.querySelector("#trial");
const [stage, start, next, clock, problem, broken] = ["stage", "start", "next", "clock", "problem", "broken"].map(
  (id) => document.getElementById(id),
);
const longestMs = Number(form.dataset.longestMs);
const kept = storage.load();
const trace = new Trace(longestMs, kept?.trace);
let isRecording = false;
let isFinished = kept?.isFinished ?? false;
let isSent = false;
let shownWidth = kept?.trace.shown_width ?? 0;

const recorded = () => ({ duration_ms: trace.elapsedMs, shown_width: shownWidth, samples: trace.samples });
const save = () => storage.save({ trace: recorded(), isFinished });

function pause() {
  trace.pause();
  save();
}

function begin() {
  start.hidden = true;
  stage.hidden = false;
  stage.focus({ preventScroll: true });
  next.disabled = !trace.samples.length;
  isRecording = true;
  if (!document.hidden) trace.run();
  setInterval(tick, 50);
  setInterval(() => isRecording && !document.hidden && save(), SAVED_EVERY_MS);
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
  if (stage.dataset.mode === "click") save(); // Moves come too fast for that, and are left to the timer.
  next.disabled = false;
  // One place is kept for the sample that closes the bubble.
  if (trace.samples.length >= Number(form.dataset.mostSamples) - 1) finish();
}

function send() {
  const body = JSON.stringify(recorded());
  return fetch(form.action, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-CSRFToken": form.elements.csrfmiddlewaretoken.value },
    body,
    keepalive: body.length < MAX_KEEPALIVE_BYTES, // It then outlives the tab, but browsers refuse a long one.
  }).catch(() => null);
}

async function finish() {
  [isRecording, isFinished] = [false, true];
  shownWidth ||= stage.getBoundingClientRect().width;
  pause();
  stage.hidden = next.disabled = true;
  const response = await send();
  if (SENT_OR_NO_LONGER_WANTED.includes(response?.status)) {
    isSent = true;
    location.replace(location.pathname);
    return;
  }
  if (response?.status === 400) storage.forget(); // It will never be taken, so a reload starts the photo again.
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
start.addEventListener("click", (click) => {
  ignoreSecondPress(click, stage);
  begin();
});
next.addEventListener("click", passOn);
const earlierPress = passedOn();
if (earlierPress) ignoreSecondPress(earlierPress, stage);
watchBubble(stage, onBubble);
document.addEventListener("visibilitychange", () => isRecording && (document.hidden ? pause() : trace.run()));
addEventListener("pagehide", () => {
  if (isRecording) pause();
  else if (isFinished && !isSent) send();
});

function offer() {
  // A second <img> might fetch the photo again, as it is never cached.
  const sharp = stage.querySelector("canvas");
  [sharp.width, sharp.height] = [photo.naturalWidth, photo.naturalHeight];
  sharp.getContext("2d").drawImage(photo, 0, 0);
  if (!("waits" in form.dataset)) return begin();
  start.hidden = false;
  start.focus({ preventScroll: true });
}

const photo = stage.querySelector("img");
if (isFinished) finish();
else photo.decode().then(offer, () => (broken.hidden = false));
