"use strict";
// Corrections wait in the browser until they are downloaded for `crackfleet review`.
const byId = (id) => document.getElementById(id);
const COLUMNS = ["bridge_id", "crack_id", "verdict", "gauge_mm", "note", "by"];
const STORE = `crackfleet ${document.body.dataset.tables}`;
let basket = { by: "", entries: {} };

function loadBasket() {
  try {
    basket = JSON.parse(localStorage.getItem(STORE)) ?? basket;
  } catch {
    // Where storage is forbidden, the corrections last as long as the page.
  }
}

function changeBasket(change) {
  loadBasket(); // another tab may have added to it
  change(basket);
  try {
    localStorage.setItem(STORE, JSON.stringify(basket));
  } catch {
    // As above.
  }
  showBasket();
}

function showBasket() {
  const count = Object.keys(basket.entries).length;
  byId("basket").hidden = !count;
  byId("basket-count").textContent = `${count} correction${count === 1 ? "" : "s"}`;
  byId("reviewer").value = basket.by;
  document.dispatchEvent(new Event("basket"));
}

function cell(value = "") {
  const text = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value; // or a spreadsheet would run it
  return `"${text.replaceAll('"', '""')}"`;
}

byId("reviewer").onchange = ({ target }) => changeBasket((own) => (own.by = target.value));
byId("discard").onclick = () => {
  if (confirm("Discard all the corrections kept in this browser?")) {
    changeBasket((own) => (own.entries = {}));
  }
};
byId("download").onclick = () => {
  loadBasket();
  const entries = Object.values(basket.entries).map((entry) => ({ ...entry, by: basket.by }));
  const rows = [COLUMNS, ...entries.map((entry) => COLUMNS.map((name) => entry[name]))];
  const text = rows.map((row) => row.map(cell).join(",") + "\r\n").join("");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  link.download = "corrections.csv";
  link.click();
};
addEventListener("pageshow", () => {
  loadBasket();
  showBasket();
});
