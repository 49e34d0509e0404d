// The review of an upload. Each update replaces its form, so the listeners are on the document.

const draft = () => document.querySelector("#draft");
const isBusy = () => Boolean(document.querySelector("#draft.htmx-request, #draft .waiting"));
const isToggle = (field) => field.matches("[type=checkbox], [type=radio]");
const valueOf = (field) => (isToggle(field) ? field.checked : field.value);
// The same input stands for another stimulus or viewer once that is chosen.
const keyOf = (field) => `${field.id} ${field.closest("[data-scope]")?.dataset.scope}`;
const fields = () => [...document.querySelectorAll("#draft :is(input, select)[id]")];

let sent = new Map();
let shown = new Map();
let kept = null;
let queued = null;

const values = () => new Map(fields().map((field) => [keyOf(field), valueOf(field)]));
const updatePreview = () => document.querySelector("#apply").click();

function complain(message) {
  const trouble = document.querySelector("#trouble");
  trouble.textContent = message;
  trouble.hidden = !message;
}

// A button that is pressed during an update waits its turn. Save never does: it saves what was seen.
document.addEventListener("htmx:confirm", (event) => {
  if (event.target !== draft() || !isBusy()) return;
  event.preventDefault();
  const button = event.detail.triggeringEvent.submitter;
  if (button?.id !== "save") queued = button?.id ?? "apply";
  else if (draft().dataset.doing !== "save") complain("Not saved yet: the preview is being updated. Check it, then save.");
});

document.addEventListener("htmx:beforeRequest", ({ target, detail }) => {
  if (target !== draft()) return;
  sent = values();
  target.dataset.doing = detail.requestConfig.triggeringEvent.submitter?.id;
  complain("");
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.target.closest("#draft") || detail.isError) return;
  if (detail.target === draft()) {
    const isRefused = detail.serverResponse.includes("data-refused");
    const isUnseen = (field) => (isRefused ? [sent, shown] : [sent]).some((then) => then.get(keyOf(field)) !== valueOf(field));
    kept = {
      typed: new Map(fields().filter(isUnseen).map((field) => [keyOf(field), field])),
      open: [...document.querySelectorAll("#draft details[open]")].map(({ id }) => id),
      scroll: document.querySelector("#stimuli")?.scrollTop,
      focused: document.activeElement,
      top: document.activeElement.getBoundingClientRect().top,
      caret: [document.activeElement.selectionStart, document.activeElement.selectionEnd],
      trouble: document.querySelector("#trouble.is-passing") ? "" : document.querySelector("#trouble").textContent,
    };
  } else if (document.querySelector("#trouble.is-passing")) {
    complain("");
  }
});

document.addEventListener("htmx:afterSwap", () => {
  if (!kept) return;
  const { typed, open, scroll, focused, top, caret, trouble } = kept;
  kept = null;
  sent = shown = values();
  for (const id of open) document.getElementById(id)?.setAttribute("open", "");
  document.querySelector("#stimuli")?.scrollTo(0, scroll);
  for (const field of fields()) {
    const old = typed.get(keyOf(field));
    if (!old) continue;
    // A number that is half typed has no value to copy, so the input itself moves.
    if (field.matches("select")) field.value = old.value;
    else field.replaceWith(old);
  }
  const field = document.getElementById(focused.id);
  field?.focus({ preventScroll: true });
  if (field) scrollBy(0, field.getBoundingClientRect().top - top); // Notices above it come and go.
  if (typeof caret[0] === "number") field?.setSelectionRange(...caret);
  complain(trouble);
});

document.addEventListener("htmx:afterSettle", () => {
  if (!queued || isBusy()) return;
  const button = document.getElementById(queued);
  queued = null;
  button?.click();
});

for (const name of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(name, (event) => {
    const { target, detail } = event;
    if (!target.closest("#draft")) return;
    event.preventDefault(); // Or forms.js would say it too.
    const cause = detail.xhr.status ? `answered with error ${detail.xhr.status}` : "could not be reached";
    const isPoll = target !== draft();
    const outcome = draft().dataset.doing === "save" ? "Saving failed" : "The preview is not updated";
    complain(isPoll ? `Lookalike ${cause}. Trying again…` : `${outcome}: Lookalike ${cause}. Try again.`);
    document.querySelector("#trouble").classList.toggle("is-passing", isPoll);
    if (!isPoll) queued = null;
  });
}

document.addEventListener("change", ({ target }) => {
  const isComplete = target.matches("select, [type=checkbox], [type=radio], [type=file]");
  if (isComplete && target.closest("#draft") && !target.closest(".mapping")) updatePreview();
});

document.addEventListener("pointerdown", (press) => {
  const preview = press.target.closest(".preview");
  if (!preview?.dataset.scale || press.button !== 0 || isBusy()) return;
  press.preventDefault();
  preview.setPointerCapture(press.pointerId);
  const zoom = preview.getScreenCTM().a;
  const moved = (event) => [event.clientX - press.clientX, event.clientY - press.clientY].map((px) => px / zoom);

  preview.onpointermove = (event) => preview.lastElementChild.setAttribute("transform", `translate(${moved(event)})`);
  preview.onpointerup = preview.onpointercancel = (event) => {
    preview.onpointermove = preview.onpointerup = preview.onpointercancel = null;
    const offset = document.querySelector("#offset");
    if (event.type === "pointerup") {
      const before = (preview.dataset.offset || "0,0").split(",").map(Number);
      const scale = preview.dataset.scale.split(",").map(Number);
      offset.value = moved(event).map((pixels, axis) => Number((before[axis] + pixels / scale[axis]).toPrecision(4)));
    }
    updatePreview();
  };
});

sent = shown = values();
