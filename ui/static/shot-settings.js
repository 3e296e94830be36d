import { call } from "./api.js";
import { showDialog } from "./dialog.js";
import { button, choice, field, fileName, make } from "./dom.js";
import { changeShot, chooseFile } from "./files.js";
import { state } from "./state.js";

const listed = (names) => Object.fromEntries(names.map((name) => [name, fileName(name)]));

/** `draft` keeps the unapplied choices while a file is being picked. */
export async function showShotSettings(draft = { ...state.project.shot }) {
  const { spaces, views } = await call("color_options");
  const set = (name) => (value) => (draft[name] = value || null);
  const pick = (label, name) => () =>
    chooseFile(label, (path) => showShotSettings({ ...draft, [name]: path }));
  const fileRow = (label, name) =>
    field(
      label,
      button(draft[name] ? fileName(draft[name]) : "Choose…", pick(label, name), {
        className: "wide",
        title: draft[name] ?? "",
      }),
      draft[name] &&
        name !== "footage" &&
        button("✕", () => showShotSettings({ ...draft, [name]: null })),
    );
  const typed = (name, properties) =>
    make("input", {
      ...properties,
      value: draft[name] ?? "",
      oninput: ({ target }) => set(name)(target.valueAsNumber || target.value),
    });
  const viewOptions = { "": "Plain", ...listed([...views, ...(draft.view ? [draft.view] : [])]) };
  const facts =
    state.shot &&
    `${state.shot.size.join(" × ")}, ${state.shot.times.length} frames, lit as ${state.shot.colorSpace}`;
  showDialog(
    "Shot",
    [
      make("p", {}, facts),
      fileRow("Footage", "footage"),
      field(
        "Colour space",
        choice(
          "Colour space",
          { "": "From the file", ...listed(spaces) },
          draft.color_space ?? "",
          set("color_space"),
        ),
      ),
      field(
        "View",
        choice("View", viewOptions, draft.view ?? "", set("view")),
        button(".cube…", pick("Choose a .cube", "view")),
      ),
      field(
        "Sequence frame rate",
        typed("fps", { type: "number", placeholder: "24", ariaLabel: "Sequence frame rate" }),
      ),
      fileRow("Depth pass", "depth"),
      fileRow("Normal pass", "normals"),
      field(
        "MoGe-2 folder",
        typed("moge", {
          placeholder: "None: use the built-in estimator",
          ariaLabel: "MoGe-2 folder",
        }),
      ),
    ],
    { Apply: () => changeShot(draft) },
  );
}
