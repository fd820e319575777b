// The anywidget module of detutor/ui/local_storage.py. It saves a widget's state, and restores it on the next visit.
import { createButton, createElement, createText } from "../dom/elements.js";
import "../upload/upload-expiry.js";

const KEY_PREFIX = `detutor ${location.pathname} `; // a stored format, which lab/backup.js also reads

function addResetFooter() {
  if (document.querySelector(".dt-reset-footer")) return;
  const footer = createElement("footer", "dt-reset-footer", document.body);
  createText("span", "", footer, "Your answers and sliders are kept in this browser.");
  createButton(footer, "Start afresh", () => {
    for (const key of Object.keys(localStorage)) if (key.startsWith(KEY_PREFIX)) localStorage.removeItem(key);
    scrollTo(0, 0);
    location.reload();
  });
}

/** @param {RenderContext} context */
function render({ model, el, signal }) {
  el.hidden = true;
  if (!document.body.classList.contains("dt-lesson")) return; // in a notebook, the cell's code sets the state
  const key = KEY_PREFIX + model.get("key");
  const restoreState = () => {
    const json = localStorage.getItem(key) ?? localStorage.getItem(KEY_PREFIX + model.get("released_key"));
    if (json && !Object.keys(model.get("kept")).length) model.send({ type: "recall", kept: JSON.parse(json) });
  };
  try {
    restoreState();
  } catch {
    return; // storage is blocked, and the lesson works without it
  }
  model.on("change:kept", () => localStorage.setItem(key, JSON.stringify(model.get("kept"))));
  document.addEventListener("dt-reconnected", restoreState, { signal });
  addResetFooter();
}

export default { render };
