// The editor's study pages: counting picked photos, and copying the link.

const design = document.querySelector("#design");
design?.addEventListener("change", () => {
  design.querySelector("#picked").textContent = design.querySelectorAll("[name=images]:checked").length;
});
// Enter in a field would create the study, which cannot be changed afterwards.
design?.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
});
