// Starts a search from a photo that is chosen, dropped or pasted.

const form = document.querySelector("#upload");
const input = form.elements.photo;
const dropHint = form.querySelector(".drop-hint");

function send() {
  const [{ name, size }] = input.files;
  const most = form.dataset.mostMegabytes;
  const isTooLarge = size > most * 2 ** 20;
  form.querySelector("[role=status]").textContent = isTooLarge ? `${name} is over ${most} MB. Save a smaller copy.` : `Searching with ${name}…`;
  if (!isTooLarge) form.submit();
}

function take(event, files) {
  if (!files.length) return;
  event.preventDefault();
  const first = new DataTransfer();
  first.items.add(files[0]);
  input.files = first.files;
  send();
}

input.addEventListener("change", () => input.files.length && send());
document.addEventListener("paste", (event) => take(event, event.clipboardData.files));

document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  dropHint.hidden = false;
});
document.addEventListener("dragleave", (event) => {
  if (!event.relatedTarget) dropHint.hidden = true;
});
document.addEventListener("drop", (event) => {
  dropHint.hidden = true;
  take(event, event.dataTransfer.files);
});
