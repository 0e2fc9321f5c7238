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
