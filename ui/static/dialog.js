import { button, byId, make } from "./dom.js";

export const closeDialog = () => byId("dialog").close();

/** `actions` maps a label to its work. The dialog closes when that succeeds, or shows why not. */
export function showDialog(title, contents, actions = {}) {
  const fault = make("p.error", { hidden: true });
  const attempt = (work) => async () => {
    try {
      await work();
      if (fault.isConnected) closeDialog();
    } catch (error) {
      Object.assign(fault, { hidden: false, textContent: error.message });
    }
  };
  const buttons = Object.entries(actions).map(([label, work]) =>
    button(label, attempt(work), { className: "primary" }),
  );
  const footer = make("footer", {}, button("Close", closeDialog), buttons);
  const dialog = byId("dialog");
  dialog.replaceChildren(make("h2", {}, title), ...contents.filter(Boolean), fault, footer);
  dialog.onkeydown = (event) => {
    if (event.key !== "Enter" || !event.target.matches("input")) return;
    event.preventDefault();
    buttons.at(-1)?.click();
  };
  if (!dialog.open) dialog.showModal();
  return attempt;
}
