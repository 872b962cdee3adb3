// The page is whole without this script. It adds sorting, folding and panels that reflow.
const ROWS_AT_FIRST = 10;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const value = (row) => parseFloat(text(row).replaceAll("−", "-").replace(/[,<]/g, "").replace("∞", "Infinity"));
  const numeric = heading.matches(".number") || [...body.rows].every((row) => !isNaN(value(row)));
  const byText = (a, b) => sign * text(a).localeCompare(text(b), undefined, { numeric: true });
  // Empty cells go last in either direction.
  const byValue = (a, b) => isNaN(value(a)) - isNaN(value(b)) || sign * (value(a) - value(b));
  body.append(...[...body.rows].sort(numeric ? byValue : byText));
}

function makeSortable(table) {
  for (const heading of table.tHead.rows[0].cells) {
    // A button's text would not repeat on later printed pages, so the heading keeps its own.
    const button = element("button", { className: "sort", onclick: () => sortBy(heading) });
    button.setAttribute("aria-label", `Sort by ${heading.textContent}`);
    heading.append(button);
  }
}

function shorten(table) {
  const count = table.tBodies[0].rows.length;
  if (count <= ROWS_AT_FIRST + 4) return;
  const button = element("button", { className: "more" });
  button.onclick = () => {
    const short = table.classList.toggle("short");
    button.textContent = short ? `Show all ${count.toLocaleString("en")} rows` : "Show fewer";
    button.setAttribute("aria-expanded", !short);
  };
  button.click();
  table.parentNode.after(button);
}

// A figure's panels are windows on one image, so that they can stack on a narrow screen.
function reflow(figure) {
  const image = figure.querySelector("img");
  if (!image) return;
  const count = Number(figure.dataset.panels);
  const columns = Number(figure.dataset.columns);
  const rows = Math.ceil(count / columns);
  const panels = Array.from({ length: count }, (_, index) => {
    const copy = element("img", { src: image.src, alt: "" });
    copy.style.width = `${100 * columns}%`;
    copy.style.translate = `${(-100 * (index % columns)) / columns}% ${(-100 * Math.floor(index / columns)) / rows}%`;
    const panel = element("div", { className: "panel" }, copy);
    panel.style.aspectRatio = figure.dataset.shape;
    return panel;
  });
  image.classList.add("unseen");
  image.after(element("div", { className: "panels" }, ...panels));
}

function reveal(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

// Only a table that is wider than its place needs to be a stop for the keyboard.
const overflows = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
    else target.removeAttribute("tabindex");
  }
});

for (const table of document.querySelectorAll("table.sortable")) {
  makeSortable(table);
  shorten(table);
}
for (const area of document.querySelectorAll(".scroll")) overflows.observe(area);
document.querySelectorAll("figure[data-panels]").forEach(reflow);
for (const link of document.links) link.addEventListener("click", () => reveal(link.hash));
reveal(location.hash);

let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});
