// A button with data-copy copies the field that it names.

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const field = document.querySelector(target.dataset.copy);
  field.select();
  // Browsers offer the clipboard only over HTTPS and on loopback.
  if (navigator.clipboard) await navigator.clipboard.writeText(field.value);
  else if (!document.execCommand("copy")) return;
  target.textContent = "Copied";
});
