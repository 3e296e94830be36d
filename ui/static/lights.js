// The list of lights, and whole rigs in and out.
import { call } from "./api.js";
import { toHex } from "./color.js";
import { button, byId, download, make, pickLocalFile, press, tell } from "./dom.js";
import { lightName } from "./handles.js";
import { selectKeys } from "./keys.js";
import { EXISTING, edit, on, select, selectedLight, state } from "./state.js";
import { valueNow } from "./tracks.js";
import { rounded } from "./vector.js";

function append(light) {
  const { lights } = state.project.rig;
  if (lights.length >= state.options.maxLights)
    return tell(`A rig holds at most ${state.options.maxLights} lights.`, true);
  edit(() => lights.push(light));
  select(lights.length - 1);
}

/** New lights go round the frame, so that their handles do not cover each other. */
function addLight() {
  const count = state.project.rig.lights.length;
  const [halfWidth, halfHeight] = state.scene?.lens ?? [0.4, 0.25];
  const angle = 3.6 + count * 2.4;
  const position = rounded(
    [0.45 * halfWidth * Math.cos(angle), 0.45 * halfHeight * Math.sin(angle), 0.6],
    3,
  );
  append({
    ...structuredClone(state.options.light),
    name: `Light ${count + 1}`,
    position,
    intensity: 0.1,
  });
}

export function duplicateLight(place = state.selected) {
  const light = state.project.rig.lights[place];
  if (light)
    append({ ...structuredClone(light), name: `${lightName(light, place).slice(0, 190)} copy` });
}

export function deleteLight(place = state.selected) {
  if (place === EXISTING) return;
  selectKeys([]);
  edit(({ rig }) => rig.lights.splice(place, 1));
}

export function toggle(name, light = selectedLight()) {
  if (light) edit(() => (light[name] = !light[name]));
}

/** The subject belongs to the shot, so it stays when the rig is changed for another. */
export function useRig(rig) {
  selectKeys([]);
  edit((project) => (project.rig = { ...structuredClone(rig), subject: project.rig.subject }));
  select(Math.min(0, rig.lights.length - 1));
}

function row(place, ...children) {
  const onclick = (event) => event.target.matches("button") || select(place);
  return make(place === state.selected ? "div.item.selected" : "div.item", { onclick }, children);
}

function lightRow(light, place) {
  const switches = ["mute", "solo"].map((name) => {
    const control = button(
      name[0].toUpperCase(),
      () => toggle(name, state.project.rig.lights[place]),
      { title: name, ariaLabel: name },
    );
    press(control, light[name]);
    return control;
  });
  return row(
    place,
    make("span.swatch", { style: `background: ${toHex(valueNow(["lights", place, "color"]))}` }),
    make("span.name", {}, lightName(light, place)),
    ...switches,
    button("❐", () => duplicateLight(place), {
      title: "Duplicate (Ctrl+D)",
      ariaLabel: "Duplicate",
    }),
    button("✕", () => deleteLight(place), { title: "Delete", ariaLabel: "Delete light" }),
  );
}

function saveRig() {
  const file = new Blob([JSON.stringify(state.project.rig, null, 2)], { type: "application/json" });
  download(URL.createObjectURL(file), "lights.json");
}

async function loadRig() {
  const file = await pickLocalFile(".json");
  const reader = new FileReader();
  reader.onload = async () =>
    useRig(
      await call("read_rig", { name: file.name, contents: reader.result.split(",")[1] ?? "" }),
    );
  reader.readAsDataURL(file);
}

export function startLights() {
  byId("add-light").onclick = addLight;
  byId("save-rig").onclick = saveRig;
  byId("load-rig").onclick = loadRig;
  let drawn = "";
  on("project edit selection", () => {
    const { lights } = state.project.rig;
    const outline = JSON.stringify([
      state.selected,
      lights.map(({ name, mute, solo, color }) => [name, mute, solo, color]),
    ]);
    if (drawn === (drawn = outline)) return;
    byId("lights").replaceChildren(
      ...lights.map(lightRow),
      row(EXISTING, make("span.name", {}, "Existing light and subject")),
    );
  });
}
