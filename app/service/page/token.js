// The server's token: asked for when needed, and kept until the tab closes.

import { byId } from "./dom.js";

const KEY = "pivotlink-token";
let asking = null;

export const token = () => sessionStorage.getItem(KEY);

/** Resolve to whether one was given. Requests that fail together share one dialog. */
export function askForToken() {
  asking ??= new Promise((resolve) => {
    const dialog = byId("token-dialog");
    const form = byId("token-form");
    byId("token-note").textContent = token()
      ? "That token was refused."
      : "Whoever started the server has it. It is kept until this tab closes.";
    dialog.returnValue = "";
    dialog.onclose = () => {
      const given = dialog.returnValue === "use";
      if (given) sessionStorage.setItem(KEY, form.elements.token.value.trim());
      form.reset();
      asking = null;
      resolve(given);
      if (given) dispatchEvent(new Event("token"));
    };
    dialog.showModal();
  });
  return asking;
}
