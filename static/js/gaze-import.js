// Dropping exports on the Gaze tab, and confirming what cannot be undone.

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
    exports.addEventListener(name, (event) => {
      event.preventDefault(); // Or forms.js would say it too.
      refuse("The upload failed. Put a folder, or hundreds of files, in a ZIP.");
    });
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
