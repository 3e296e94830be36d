import { showDialog } from "./dialog.js";
import { byId, field, make, tell } from "./dom.js";
import { copyKeys, deleteKeys, pasteKeys, selectedKeys } from "./keys.js";
import { deleteLight, duplicateLight, toggle } from "./lights.js";
import { togglePlay } from "./playback.js";
import { save } from "./saving.js";
import { redo, seek, selectedLight, span, state, undo } from "./state.js";
import { setIn, setOut } from "./timeline.js";
import { toggleKey } from "./tracks.js";
import { toggleZoom } from "./viewer.js";
import { dropTool } from "./viewer-handles.js";

const step = (frames) => () => seek(state.frame + frames);
const remove = () => (selectedKeys().length ? deleteKeys() : deleteLight());

const SHORTCUTS = [
  ["Space", "Play or stop", togglePlay],
  ["Left", "One frame back", step(-1)],
  ["Right", "One frame on", step(1)],
  ["Shift+Left", "Ten frames back", step(-10)],
  ["Shift+Right", "Ten frames on", step(10)],
  ["Home", "Go to the in point", () => seek(span()[0])],
  ["End", "Go to the out point", () => seek(span()[1])],
  ["I", "Set the in point", setIn],
  ["O", "Set the out point", setOut],
  [
    "K",
    "Key the light's position",
    () => selectedLight() && toggleKey(["lights", state.selected, "position"]),
  ],
  ["M", "Mute the light", () => toggle("mute")],
  ["S", "Solo the light", () => toggle("solo")],
  ["Z", "Zoom to 100%, or fit", toggleZoom],
  ["Delete, Backspace", "Delete the selected keys, or else the light", remove],
  ["Ctrl+C", "Copy keys", copyKeys],
  ["Ctrl+V", "Paste keys at the playhead", pasteKeys],
  ["Ctrl+D", "Duplicate the light", () => duplicateLight()],
  ["Ctrl+Z", "Undo", undo],
  ["Ctrl+Shift+Z, Ctrl+Y", "Redo", redo],
  ["Ctrl+S", "Save now", () => save().then(() => tell(`Saved to ${state.path}`))],
  ["Escape", "Stop picking a point", dropTool],
  ["?", "This sheet", showShortcuts],
];

export function showShortcuts() {
  const pointer =
    "The wheel over the picture moves the light in depth. Double-click a property's row to add a key. On a Mac, use ⌘ for Ctrl.";
  showDialog("Keys", [
    ...SHORTCUTS.map(([keys, meaning]) => field(keys, meaning)),
    make("p", {}, pointer),
  ]);
}

function nameOf({ key, ctrlKey, metaKey, shiftKey }) {
  const name =
    key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : key.replace("Arrow", "");
  return [(ctrlKey || metaKey) && "Ctrl", shiftKey && key !== "?" && "Shift", name]
    .filter(Boolean)
    .join("+");
}

export function startShortcuts() {
  window.addEventListener("keydown", (event) => {
    const name = nameOf(event);
    const typing = event.target.matches('input:not([type="range"], [type="color"])');
    const steering = event.target.matches("input, select") && /Left|Right|Home|End/.test(name);
    if (typing && (name === "Enter" || name === "Ctrl+S") && !byId("dialog").open)
      event.target.blur();
    if (
      !state.shot ||
      event.altKey ||
      byId("dialog").open ||
      steering ||
      (typing && name !== "Ctrl+S")
    )
      return;
    const shortcut = SHORTCUTS.find(([keys]) => keys.split(", ").includes(name));
    if (!shortcut) return;
    event.preventDefault();
    shortcut[2]();
  });
}
