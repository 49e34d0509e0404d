// Each form on a photo's labels page loads the page again. This carries over what the others hold.

const KEY = "unsaved labels";
const { photo } = document.querySelector(".labelling").dataset;
const chosenBox = document.querySelector("#box").elements.box.value;
const fields = [...document.querySelectorAll(".labelling input[id]:not([type=hidden])")];

// A refused box comes back from the server with what was typed as its default.
const isUnsaved = (field) => field.value !== field.defaultValue || field.form.querySelector(".error, .errorlist");

function keep(sentForm) {
  const typed = fields.filter(isUnsaved).map(({ id, value, form }) => ({ id, value, wasSent: form === sentForm }));
  sessionStorage.setItem(KEY, JSON.stringify({ photo, chosenBox, typed }));
}

function restore(kept) {
  const isRefused = document.querySelector("main > .notice.error");
  for (const { id, value, wasSent } of kept.typed) {
    const field = document.getElementById(id);
    const isOfAnotherBox = field.form.id === "box" && kept.chosenBox !== chosenBox;
    if ((wasSent && !isRefused) || isOfAnotherBox) continue;
    field.value = value;
    field.dispatchEvent(new Event("input"));
  }
}

document.addEventListener("submit", ({ target }) => keep(target));
document.addEventListener("click", ({ target }) => target.closest("a")?.pathname === photo && keep(null));

const kept = JSON.parse(sessionStorage.getItem(KEY));
sessionStorage.removeItem(KEY);
if (kept?.photo === photo) restore(kept);
