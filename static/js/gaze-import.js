// Uploading exports, and checking them: dropping files, and dragging gaze into place.

const exports = document.querySelector("#exports");

if (exports) {
  const input = exports.querySelector("input[type=file]");
  const progress = exports.querySelector("progress");
  const problem = exports.querySelector("[role=alert]");

  const refuse = (message) => {
    problem.textContent = message;
    problem.hidden = false;
    progress.hidden = true;
    input.value = "";
  };
  const send = () => {
    const bytes = [...input.files].reduce((sum, file) => sum + file.size, 0);
    if (bytes > Number(exports.dataset.maxBytes)) {
      refuse("These files are over the limit. Upload them in parts, or export fewer recordings.");
    } else if (input.files.length) {
      problem.hidden = true;
      progress.hidden = false;
      exports.dispatchEvent(new Event("send"));
    }
  };

  input.addEventListener("change", send);
  exports.addEventListener("htmx:xhr:progress", ({ detail }) => {
    if (detail.total) progress.value = detail.loaded / detail.total;
  });
  for (const name of ["htmx:sendError", "htmx:responseError"]) {
    exports.addEventListener(name, () => refuse("The upload failed. Put a folder, or hundreds of files, in a ZIP."));
  }
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    exports.classList.add("over");
  });
  document.addEventListener("dragleave", () => exports.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    exports.classList.remove("over");
    input.files = event.dataTransfer.files;
    send();
  });
}

document.addEventListener("click", (event) => {
  const question = event.target.closest("[data-confirm]")?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// The review form is replaced at each update, so its listeners are on the document.
const updatePreview = () => document.querySelector("#apply").click();

document.addEventListener("change", ({ target }) => {
  const isComplete = target.matches("select, [type=checkbox], [type=file]");
  if (isComplete && target.closest("#draft") && !target.closest(".mapping")) updatePreview();
});

let keptView = null;
document.addEventListener("htmx:beforeSwap", () => {
  const list = document.querySelector("#stimuli");
  if (list) keptView = { scroll: list.scrollTop, open: document.querySelector("#reading").open };
});
document.addEventListener("htmx:afterSettle", () => {
  const list = document.querySelector("#stimuli");
  if (!list || !keptView) return;
  list.scrollTop = keptView.scroll;
  document.querySelector("#reading").open = keptView.open;
});

document.addEventListener("pointerdown", (press) => {
  const preview = press.target.closest(".preview");
  if (!preview?.dataset.scale || press.button !== 0) return;
  press.preventDefault();
  preview.setPointerCapture(press.pointerId);
  const zoom = preview.getScreenCTM().a;
  const moved = (event) => [event.clientX - press.clientX, event.clientY - press.clientY].map((px) => px / zoom);

  preview.onpointermove = (event) => preview.lastElementChild.setAttribute("transform", `translate(${moved(event)})`);
  preview.onpointerup = preview.onpointercancel = (event) => {
    preview.onpointermove = preview.onpointerup = preview.onpointercancel = null;
    const offset = document.querySelector("#offset");
    if (event.type === "pointerup") {
      const before = (offset.defaultValue || "0,0").split(",").map(Number);
      const scale = preview.dataset.scale.split(",").map(Number);
      offset.value = moved(event).map((pixels, axis) => Number((before[axis] + pixels / scale[axis]).toPrecision(4)));
    }
    updatePreview();
  };
});
