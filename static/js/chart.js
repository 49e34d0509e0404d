// Draws each chart when it scrolls into view, and saves it on white, fit for a paper.

const PAPER = { ink: "#1d1b19", line: "#e0ddd7", surface: "#fff" };

function pageColours() {
  const style = getComputedStyle(document.documentElement);
  return Object.fromEntries(Object.keys(PAPER).map((name) => [name, style.getPropertyValue(`--${name}`)]));
}

function styled(layout, { ink, line, surface }) {
  const axis = { gridcolor: line, linecolor: line, zeroline: false, automargin: true, hoverformat: ".3~f" };
  return {
    font: { family: "Inter, system-ui, sans-serif", color: ink },
    paper_bgcolor: surface,
    plot_bgcolor: surface,
    margin: { l: 10, r: 10, t: 10, b: 10 },
    legend: { orientation: "h", yref: "container", y: 0, yanchor: "bottom", tracegroupgap: 0 },
    hovermode: "x unified",
    hoverlabel: { namelength: -1 },
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  };
}

// Without the lines that are switched off in the legend.
function figureOf(chart) {
  const figure = JSON.parse(chart.querySelector("script").textContent);
  const shown = new Set([...chart.querySelectorAll(".chart-legend :checked")].map((box) => box.value));
  return { ...figure, data: figure.data.filter((trace) => shown.has(trace.legendgroup)) };
}

function draw(chart) {
  const { data, layout } = figureOf(chart);
  const config = { displayModeBar: false, responsive: true };
  // Plotly's own legend takes no keyboard, and on a phone it leaves no room for the curves.
  const onPage = { ...styled(layout, pageColours()), showlegend: false };
  if (matchMedia("(pointer: coarse)").matches) onPage.dragmode = false; // A swipe scrolls the page.
  Plotly.react(chart.querySelector(".plot"), data, onPage, config);
}

function save(chart, format) {
  const { title, data, layout } = figureOf(chart);
  const onPaper = { ...styled(layout, PAPER), title: { text: title, x: 0.01 }, margin: { l: 10, r: 20, t: 50, b: 10 } };
  const filename = chart.querySelector("h3").textContent.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 80);
  const options = { format, filename, width: 800, height: 520, scale: format === "png" ? 3 : 1 };
  Plotly.downloadImage({ data, layout: { ...onPaper, showlegend: true } }, options);
}

const inView = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    inView.unobserve(target);
    draw(target);
  }
}, { rootMargin: "300px" });

function watchCharts() {
  for (const chart of document.querySelectorAll(".chart:not(:has(.js-plotly-plot))")) inView.observe(chart);
}

watchCharts();
document.addEventListener("htmx:afterSettle", watchCharts);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  document.querySelectorAll(".chart:has(.js-plotly-plot)").forEach(draw);
});
document.addEventListener("change", ({ target }) => {
  if (target.matches(".chart .chart-legend input")) draw(target.closest(".chart"));
});
document.addEventListener("click", ({ target }) => {
  if (target.matches(".chart [data-format]")) save(target.closest(".chart"), target.dataset.format);
});
