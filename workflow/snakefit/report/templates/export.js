// Copy and download buttons for every table and figure.
const NUMBER = /^[-+]?[\d,]*\.?\d+(e-?\d+)?%?$/;

// Spreadsheets need a plain minus and no separators, and must not take the user's text for a formula.
function forSpreadsheet(text) {
  const line = text.replace(/\s+/g, " ").trim();
  const plain = line.replaceAll("−", "-");
  if (NUMBER.test(plain)) return plain.replaceAll(",", "");
  return /^[=+\-@]/.test(line) ? `'${line}` : line;
}

function delimited(table, separator) {
  const quoted = (text) => (text.includes(separator) || text.includes('"') ? `"${text.replaceAll('"', '""')}"` : text);
  const line = (row) => [...row.cells].map((cell) => quoted(forSpreadsheet(cell.textContent))).join(separator);
  return [...table.rows].map(line).join("\r\n") + "\r\n";
}

function asHtml(table) {
  const copy = table.cloneNode(true);
  for (const button of copy.querySelectorAll("button")) button.remove();
  for (const link of copy.querySelectorAll("a")) link.replaceWith(link.textContent);
  for (const cell of copy.querySelectorAll("caption, th, td")) {
    const plain = cell.textContent.replaceAll("−", "-");
    // Excel reads this style as "keep it as text".
    if (!NUMBER.test(plain)) cell.setAttribute("style", 'mso-number-format:"\\@"');
    else if (!cell.children.length) cell.textContent = plain;
  }
  return `<meta charset="utf-8">${copy.outerHTML}`;
}

function png(image) {
  const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (character) => character.charCodeAt(0));
  return new Blob([bytes], { type: "image/png" });
}

async function copy(button, blobs) {
  const item = Object.fromEntries(blobs.map((blob) => [blob.type, blob]));
  try {
    await navigator.clipboard.write([new ClipboardItem(item)]);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Not allowed here: download it";
  }
  document.querySelector("[role=status]").textContent = button.textContent;
  setTimeout(() => (button.textContent = "Copy"), 2500);
}

function download(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function tools(title, forClipboard, fileName, forFile) {
  const copying = element("button", { onclick: () => copy(copying, forClipboard()) }, "Copy");
  const saving = element("button", { onclick: () => download(fileName, forFile()) }, "Download");
  for (const button of [copying, saving]) button.setAttribute("aria-label", `${button.textContent}: ${title}`);
  return element("div", { className: "tools" }, copying, saving);
}

for (const holder of document.querySelectorAll(".table")) {
  const table = holder.querySelector("table");
  const title = table.caption.textContent;
  const forClipboard = () => [
    new Blob([asHtml(table)], { type: "text/html" }),
    new Blob([delimited(table, "\t")], { type: "text/plain" }),
  ];
  // The byte order mark tells Excel that the file is UTF-8.
  const forFile = () => new Blob(["\ufeff", delimited(table, ",")], { type: "text/csv" });
  const name = title.replace(/[^\p{L}\p{N}]+/gu, "_").slice(0, 80);
  const bar = tools(title, forClipboard, `${name}.csv`, forFile);
  // The title moves beside the buttons, where it does not scroll away with a wide table.
  const heading = element("div", { className: "title" }, element("span", { ariaHidden: "true" }, title), bar);
  table.caption.className = "unseen";
  holder.prepend(heading);
}

for (const figure of document.querySelectorAll("figure:has(img)")) {
  const image = figure.querySelector("img");
  const caption = figure.querySelector("figcaption");
  caption.append(tools(caption.textContent, () => [png(image)], `${figure.dataset.name}.png`, () => png(image)));
}
