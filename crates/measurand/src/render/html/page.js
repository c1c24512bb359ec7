"use strict";

function makeSortable(table) {
  const body = table.tBodies[0];
  const headers = [...table.tHead.rows[0].cells];
  // Averages have no count, and stay at the bottom.
  const rows = [...body.rows].filter((row) => row.cells[1].textContent !== "");
  headers.forEach((header, column) => {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    const text = (row) => row.cells[column].textContent;
    const number = (row) => (isNaN(parseFloat(text(row))) ? -Number.MAX_VALUE : parseFloat(text(row)));
    const compare = column === 0
      ? (a, b) => text(a).localeCompare(text(b), undefined, { numeric: true })
      : (a, b) => number(a) - number(b);
    button.addEventListener("click", () => {
      const ascending = header.ariaSort !== "ascending";
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.ariaSort = ascending ? "ascending" : "descending";
      body.prepend(...rows.sort((a, b) => (ascending ? compare(a, b) : compare(b, a))));
    });
  });
}

function connectSlider(section) {
  const cuts = JSON.parse(section.dataset.cuts);
  // At the least threshold, every row is called positive.
  const [, positives, negatives] = cuts[0];
  const input = section.querySelector("input");
  const output = (name) => section.querySelector(`output[name=${name}]`);
  const ratio = (part, whole) => (whole > 0 ? (part / whole).toFixed(4) : "n/a");
  const update = () => {
    const [threshold, tp, fp] = cuts[input.value];
    const cells = { tp: [tp, positives], fn: [positives - tp, positives], fp: [fp, negatives], tn: [negatives - fp, negatives] };
    for (const [name, [count, total]] of Object.entries(cells)) {
      output(name).value = Number(count.toFixed(2));
      output(name).parentNode.style.setProperty("--h", total > 0 ? count / total : 0);
    }
    output("threshold").value = threshold;
    output("precision").value = ratio(tp, tp + fp);
    output("recall").value = ratio(tp, positives);
    output("f1").value = ratio(2 * tp, tp + fp + positives);
  };
  input.addEventListener("input", update);
  update();
}

document.querySelectorAll(".sortable table").forEach(makeSortable);
document.querySelectorAll(".slider").forEach(connectSlider);
