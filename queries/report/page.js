"use strict";

const PAGE = 15;

function element(name, properties) {
  return Object.assign(document.createElement(name), properties);
}

// Gives a table sorting, and a long one a filter and pages. Only the rows shown are in the page.
function enliven(box) {
  const body = box.querySelector("tbody");
  const rows = [...body.rows];
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter" });
  const more = element("button", { className: "more" });
  const text = (row) => (row.words ??= [...row.cells].map((c) => c.textContent).join(" ").toLowerCase());
  let limit = PAGE;

  function show() {
    const words = filter.value.toLowerCase().split(/\s+/);
    const found = rows.filter((row) => words.every((word) => text(row).includes(word)));
    body.replaceChildren(...found.slice(0, limit));
    more.disabled = found.length <= limit;
    const total = found.length.toLocaleString("en");
    more.textContent = more.disabled ? `${total} shown` : `Show more (${limit} of ${total})`;
  }

  const headers = [...box.querySelectorAll("th")];
  const collator = new Intl.Collator("en", { numeric: true });
  headers.forEach((header, column) => {
    const button = element("button", { textContent: header.textContent });
    header.replaceChildren(button);
    button.onclick = () => {
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      rows.sort((one, other) => {
        const [a, b] = [one.cells[column], other.cells[column]];
        if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
        return sign * (a.dataset.n ? a.dataset.n - b.dataset.n : collator.compare(a.textContent, b.textContent));
      });
      show();
    };
  });
  if (rows.length > PAGE) {
    filter.oninput = show;
    more.onclick = () => show((limit *= 5));
    box.classList.add("paged");
    box.prepend(filter);
    box.append(more);
    show();
  }
}

async function draw() {
  for (const box of document.querySelectorAll(".chart")) {
    const room = box.clientWidth;
    if (box.room === room) continue;
    box.room = room;
    const spec = JSON.parse(box.nextElementSibling.textContent);
    spec.width = spec.params[0].value = room;
    box.drawn?.finalize();
    // `ast` interprets expressions, since the page's policy forbids `eval`.
    box.drawn = await vegaEmbed(box, spec, { mode: "vega-lite", renderer: "svg", actions: false, ast: true });
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.dataset.drawn = "";
}

document.querySelectorAll(".table").forEach(enliven);
let drawing = draw();
addEventListener("resize", () => (drawing = drawing.then(draw)));
