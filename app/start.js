// Leptos's own loader is an inline script, and misses the islands that a dialog brings in later.
import load, * as app from "./app.js";

await load();
app.hydrate();

customElements.define(
  "leptos-island",
  class extends HTMLElement {
    connectedCallback() {
      queueMicrotask(() => app[this.dataset.component](this));
    }
  },
);

// A chosen file goes into its text area, where it can be read and mended before it is sent.
document.addEventListener("change", async ({ target }) => {
  const area = document.getElementById(target.dataset.readInto);
  const file = target.files?.[0];
  if (!area || !file) return;
  const notice = target.form.querySelector("[data-failure]");
  try {
    area.value = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
    notice.textContent = "";
  } catch {
    notice.textContent = `${file.name} cannot be read as UTF-8 text. Save it as UTF-8.`;
  }
});
