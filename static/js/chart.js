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
    legend: { orientation: "h", yref: "container", y: 0, yanchor: "bottom" },
    hovermode: "x unified",
    hoverlabel: { namelength: -1 },
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  };
}

const figureOf = (chart) => JSON.parse(chart.querySelector("script").textContent);

function draw(chart) {
  const { data, layout } = figureOf(chart);
  const config = { displayModeBar: false, responsive: true };
  Plotly.react(chart.querySelector(".plot"), data, styled(layout, pageColours()), config);
}

// Lines that were hidden by a click on the legend stay hidden in the file.
function save(chart, format) {
  const { title, data, layout } = figureOf(chart);
  const onPaper = { ...styled(layout, PAPER), title: { text: title, x: 0.01 }, margin: { l: 10, r: 20, t: 50, b: 10 } };
  const filename = chart.querySelector("h3").textContent.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 80);
  const options = { format, filename, width: 800, height: 520, scale: format === "png" ? 3 : 1 };
  Plotly.downloadImage({ data: chart.querySelector(".plot").data ?? data, layout: onPaper }, options);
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
document.addEventListener("click", ({ target }) => {
  if (target.matches(".chart [data-format]")) save(target.closest(".chart"), target.dataset.format);
});
