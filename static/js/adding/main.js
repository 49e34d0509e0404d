// Adds dropped or chosen files to a collection, one after another.

import { whatIsLeft } from "./estimate.js";
import { chosen, dropped } from "./gathering.js";
import { headline, record } from "./report.js";
import { send, sendFailure, settle } from "./sending.js";

const form = document.querySelector("#add");
const dropHint = form.querySelector(".drop-hint");
const sending = document.querySelector("#sending");
const left = document.querySelector("#sending-left");
const problem = document.querySelector("#problem");
const rules = JSON.parse(form.dataset.rules);

let queue = [];
let stopper = null;
let bytes = null;

function show(words, share) {
  sending.querySelector("span").textContent = words;
  sending.querySelector("progress").value = share;
}

function complain(words) {
  problem.textContent = words;
  problem.hidden = !words;
}

async function sendOne(item, done) {
  const { receipt, failure } = settle(item, rules);
  if (receipt) return record(receipt);
  if (failure) return sendFailure(form, item.name, failure, { signal: stopper.signal, onReceipt: record });
  const say = (words, share) => {
    show(words, (done + share) / queue.length);
    const sent = bytes.sent + share * item.file.size;
    left.textContent = whatIsLeft(sent, bytes.all, (performance.now() - bytes.since) / 1000);
  };
  const words = `Sending ${done + 1} of ${queue.length}: ${item.name}`;
  say(words, 0);
  await send(form, item, {
    signal: stopper.signal,
    onSent: (share) => say(words, share / 2),
    onReceipt(receipt) {
      record(receipt);
      const { number, total } = receipt;
      if (total > 1) say(`Unpacking ${number} of ${total}: ${item.name}`, (1 + number / total) / 2);
    },
  });
  bytes.sent += item.file.size;
}

async function add(items) {
  complain(items.length ? "" : "There are no files in that.");
  queue = queue.concat(items);
  if (!stopper) bytes = { all: 0, sent: 0, since: performance.now() };
  for (const item of items) if (settle(item, rules).isToSend) bytes.all += item.file.size;
  if (stopper || !queue.length) return;
  stopper = new AbortController();
  sending.hidden = false;
  headline();
  try {
    for (let done = 0; done < queue.length; done++) await sendOne(queue[done], done);
    headline("Done");
  } catch (error) {
    const cause = stopper.signal.aborted ? "Stopped." : error.message;
    complain(`${cause} What was added is kept. Add the same files again to go on.`);
    headline("Stopped");
  }
  [queue, stopper, sending.hidden] = [[], null, true];
  document.body.dispatchEvent(new Event("photos-added"));
}

form.addEventListener("change", ({ target }) => {
  add(chosen(target.files));
  target.value = "";
});
sending.querySelector("button").addEventListener("click", () => stopper?.abort());
window.addEventListener("beforeunload", (event) => stopper && event.preventDefault());

// Without "dragenter", a drop just as the pointer crosses into an element would be refused.
for (const type of ["dragenter", "dragover"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    dropHint.hidden = false;
  });
}
document.addEventListener("dragleave", (event) => {
  if (!event.relatedTarget) dropHint.hidden = true;
});
document.addEventListener("drop", async (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  dropHint.hidden = true;
  add(await dropped(event.dataTransfer));
});
