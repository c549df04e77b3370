for (const form of document.querySelectorAll(".review")) {
  const { bridge, crack } = form.dataset;
  const [buttons, inputs] = ["button", "input"].map((tag) => [...form.querySelectorAll(tag)]);
  const edit = (change) =>
    changeBasket(({ entries }) => {
      const entry = { bridge_id: bridge, crack_id: crack, ...entries[crack] };
      change(entry);
      if (entry.verdict || entry.gauge_mm || entry.note) entries[crack] = entry;
      else delete entries[crack];
    });
  for (const button of buttons) {
    const { verdict } = button.dataset;
    button.onclick = () =>
      edit((entry) => {
        entry.verdict = entry.verdict === verdict ? "" : verdict;
        if (verdict !== "confirmed") entry.gauge_mm = "";
      });
  }
  for (const input of inputs) {
    input.onchange = () =>
      input.reportValidity() &&
      edit((entry) => {
        entry[input.name] = input.value;
        if (entry.gauge_mm) entry.verdict = "confirmed";
      });
  }
  document.addEventListener("basket", () => {
    const entry = basket.entries[crack] ?? {};
    for (const button of buttons) button.ariaPressed = button.dataset.verdict === entry.verdict;
    for (const input of inputs) input.value = entry[input.name] ?? "";
  });
}
byId("lines")?.addEventListener("change", ({ target }) =>
  document.body.classList.toggle("no-lines", !target.checked),
);
