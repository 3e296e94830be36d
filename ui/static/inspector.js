// Every setting of the selected light, or of the light already in the plate.
import { colorRows, numberRow, pointRow, valueRow } from "./controls.js";
import { button, byId, choice, field, fileName, make, tell } from "./dom.js";
import { chooseFile } from "./files.js";
import { EXISTING, edit, on, selectedLight, state } from "./state.js";
import { valueNow } from "./tracks.js";

const DARKEST = -10; // stops; at this end of the slider a light is off
const set = (name) => (value) => edit(() => (selectedLight()[name] = value));

/** Intensity in stops, where 0 is an intensity of 1. A negative light stays negative. */
const inStops = (path) => ({
  shown: (intensity) => Math.max(Math.log2(Math.abs(intensity)), DARKEST),
  stored: (stops) => (stops <= DARKEST ? 0 : (Math.sign(valueNow(path)) || 1) * 2 ** stops),
});

function setAnchor(anchor) {
  if (anchor !== "point" || selectedLight().follow) return set("anchor")(anchor);
  tell("Click the point to follow in the picture.");
  document.querySelector('[data-tool="follow"]').click();
  build();
}

function lightRows(light) {
  const path = (name) => ["lights", state.selected, name];
  const name = make("input", {
    value: light.name,
    maxLength: 200,
    ariaLabel: "Name",
    onchange: () => set("name")(name.value),
  });
  const pickMatte = () => chooseFile("Choose a matte", set("matte"));
  const anchors = { scene: "the scene", camera: "the camera", point: "a clicked point" };
  return [
    field("Name", name),
    field(
      "Type",
      choice("Type", { point: "Point", spot: "Spot", sun: "Sun" }, light.type, set("type")),
    ),
    pointRow("Position", path("position")),
    light.type !== "point" && pointRow("Target", path("target")),
    numberRow("Stops", path("intensity"), [DARKEST, 4], [DARKEST, 19], inStops(path("intensity"))),
    Object.assign(valueRow("Intensity", path("intensity"), [-1e6, 1e6]), {
      title: "Below 0, the light takes light away",
    }),
    ...colorRows("Colour", path("color")),
    numberRow("Size", path("size"), [0, 1], [0, 100]),
    light.type === "spot" && numberRow("Cone", path("cone"), [1, 179]),
    light.type === "spot" && numberRow("Feather", path("feather"), [0, 1]),
    numberRow("Specular", path("specular"), [0, 4], [0, 10]),
    numberRow("Shadow", path("shadow"), [0, 1]),
    field(
      "Lights",
      choice(
        "Lights",
        { both: "everything", subject: "the subject", background: "the background" },
        light.affects,
        set("affects"),
      ),
    ),
    field("Stays with", choice("Stays with", anchors, light.anchor, setAnchor)),
    field(
      "Matte",
      button(light.matte ? fileName(light.matte) : "Choose…", pickMatte, { className: "wide" }),
      light.matte && button("✕", () => set("matte")(null), { ariaLabel: "Remove the matte" }),
    ),
  ];
}

function existingRows() {
  const grades = ["subject", "background"].flatMap((side) => [
    make("h2", {}, `Existing light on the ${side}`),
    numberRow("Exposure", ["existing", side, "exposure"], [-6, 2], [-16, 8]),
    ...colorRows("Tint", ["existing", side, "tint"]),
  ]);
  const reset = button("Find automatically", () => edit(({ rig }) => (rig.subject = null)));
  return [
    ...grades,
    make("h2", {}, "Subject"),
    state.project.rig.subject ? field("Clicked", reset) : field("Automatic"),
  ];
}

function build() {
  const rows = !state.shot
    ? []
    : state.selected === EXISTING
      ? existingRows()
      : lightRows(selectedLight());
  byId("inspector").replaceChildren(...rows.filter(Boolean));
  refresh();
}

const refresh = () =>
  byId("inspector")
    .querySelectorAll("input, button")
    .forEach((control) => control.refresh?.());

export function startInspector() {
  let built = "";
  on("shot edit selection glance frame project", () => {
    const { name, type, affects, anchor, matte } = selectedLight() ?? {};
    const outline = JSON.stringify([
      Boolean(state.shot),
      state.selected,
      name,
      type,
      affects,
      anchor,
      matte,
      state.project.rig.subject,
    ]);
    if (built === (built = outline)) refresh();
    else build();
  });
}
