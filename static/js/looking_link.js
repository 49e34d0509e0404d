// Makes the search page's link to the gaze page carry the viewer and task that are chosen now.

const form = document.querySelector("#search");
const link = document.querySelector("#see-gaze");

function follow() {
  const chosen = [...new FormData(form)].filter(([name, value]) =>
    name === "gaze" ? value !== "none" : name === "task" && value,
  );
  link.search = new URLSearchParams(chosen);
}

follow();
form.addEventListener("change", follow);
