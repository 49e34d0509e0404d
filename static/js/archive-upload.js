// Sends a collection's archive with a progress bar, which a plain form lacks.

const form = document.querySelector("#import");
const problem = form.querySelector("#problem");
const sending = form.querySelector("#sending");

function show(isSending, message = "") {
  form.querySelector("button").disabled = isSending;
  sending.hidden = !isSending;
  [problem.textContent, problem.hidden] = [message, !message];
}

function receive({ target: { response, responseURL } }) {
  if (responseURL && responseURL !== form.action) return location.assign(responseURL);
  const refusal = response?.querySelector("#fields :is(.error, .errorlist)")?.textContent;
  show(false, refusal ?? "The archive did not arrive. Check that Lookalike is running, and try again.");
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const [{ name, size }] = form.elements.archive.files;
  const most = form.dataset.mostGigabytes;
  if (size > most * 2 ** 30) return show(false, `${name} is over ${most} GB. An admin can run lookalike import_collection.`);
  const request = new XMLHttpRequest();
  request.responseType = "document";
  request.upload.addEventListener("progress", ({ loaded, total }) => (sending.querySelector("progress").value = loaded / total));
  request.addEventListener("loadend", receive);
  request.open("POST", form.action);
  request.send(new FormData(form));
  show(true);
});
