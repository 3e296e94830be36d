import { showDialog } from "./dialog.js";
import { button, choice, field, fileName, make } from "./dom.js";
import { chooseFile } from "./files.js";
import { startExport } from "./jobs.js";
import { span, state } from "./state.js";

const FORMATS = {
  "H.264 (.mp4)": { suffix: ".mp4", codec: "h264" },
  "HEVC 10-bit (.mp4)": { suffix: ".mp4", codec: "hevc" },
  "ProRes 422 HQ (.mov)": { suffix: ".mov", codec: "prores" },
  "ProRes 4444, with alpha (.mov)": { suffix: ".mov", codec: "prores4444" },
  "PNG, 16-bit": { suffix: ".png" },
  "TIFF, 16-bit": { suffix: ".tif" },
  JPEG: { suffix: ".jpg" },
  "EXR, linear": { suffix: ".exr" },
  "Review: plate beside result (.mp4)": { suffix: ".mp4", review: true },
};
const PASS_NAMES = {
  light: "added light",
  lights: "each light",
  plate: "graded plate",
  matte: "subject matte",
  mpli: "MPLI planes",
};
const QUALITIES = { preview: "Preview", draft: "Draft", final: "Final" };

function defaults() {
  const names = Object.keys(FORMATS);
  const format =
    state.shot.times.length === 1 ? names[4] : names[state.shot.colorSpace === "sRGB" ? 0 : 1];
  return { quality: "final", format, range: "span", passes: [], others: [] };
}

export function showExport(draft = state.shot && defaults()) {
  if (!draft) return;
  const set = (name) => (value) => (draft[name] = value);
  const passes = state.options.passes.map((name) => {
    const onchange = ({ target }) =>
      (draft.passes = [
        ...draft.passes.filter((other) => other !== name),
        ...(target.checked ? [name] : []),
      ]);
    return make(
      "label",
      {},
      make("input", { type: "checkbox", checked: draft.passes.includes(name), onchange }),
      ` ${PASS_NAMES[name] ?? name}`,
    );
  });
  const addClip = () =>
    chooseFile("Light another clip with this rig", (path) =>
      showExport({ ...draft, others: [...draft.others, path] }),
    );
  const ranges = {
    span: `In to out (${span().join(" to ")})`,
    all: "The whole shot",
    frame: "This frame",
  };

  async function start() {
    const { shot, rig } = state.project;
    const shared = { rig, quality: draft.quality, passes: draft.passes, ...FORMATS[draft.format] };
    await startExport({
      ...shared,
      shot,
      span: { span: span(), all: null, frame: [state.frame, state.frame] }[draft.range],
    });
    for (const footage of draft.others)
      await startExport({ ...shared, shot: { ...shot, footage, depth: null, normals: null } });
  }
  showDialog(
    "Export",
    [
      field("Quality", choice("Quality", QUALITIES, draft.quality, set("quality"))),
      field(
        "Format",
        choice(
          "Format",
          Object.fromEntries(Object.keys(FORMATS).map((name) => [name, name])),
          draft.format,
          set("format"),
        ),
      ),
      field("Frames", choice("Frames", ranges, draft.range, set("range"))),
      field("Passes, as EXR", make("div.choices", {}, passes)),
      field(
        "Other clips, whole",
        make("div.choices", {}, draft.others.map(fileName).join(", ")),
        button("Add…", addClip),
      ),
      make(
        "p",
        {},
        `Files are written to ${state.options.exports}, and can be downloaded when done.`,
      ),
    ],
    { Export: start },
  );
}
