// Sorts a table by the heading that is pressed, and asks before a run is deleted.

function sortBy(heading) {
  const isNumber = heading.matches(".number");
  const first = isNumber ? "descending" : "ascending";
  const second = isNumber ? "ascending" : "descending";
  const order = heading.ariaSort === first ? second : first;
  for (const other of heading.parentElement.cells) other.ariaSort = other === heading ? order : null;

  const sign = order === "ascending" ? 1 : -1;
  const compare = (one, other) => {
    if (!isNumber) return sign * one.textContent.localeCompare(other.textContent);
    const [a, b] = [one, other].map((cell) => parseFloat(cell.dataset.value));
    return isNaN(a) - isNaN(b) || sign * (a - b) || 0; // Empty cells go last either way.
  };
  const body = heading.closest("table").tBodies[0];
  const column = heading.cellIndex;
  body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column])));
}

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches(".sortable thead button")) sortBy(target.closest("th"));
  if (target.dataset.confirm && !confirm(target.dataset.confirm)) event.preventDefault();
});
