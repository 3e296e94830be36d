import { call, fetchPicture, jpegUrl } from "./api.js";
import { duration } from "./curves.js";
import { closeDialog, showDialog } from "./dialog.js";
import { make } from "./dom.js";
import { useRig } from "./lights.js";
import { requestFor } from "./pictures.js";
import { state } from "./state.js";

/** Each thumbnail is the preset on the artist's own frame. */
export async function showPresets() {
  if (!state.shot) return;
  const presets = await call("presets", { seconds: duration() });
  const cards = presets.map(({ name, rig }) => {
    const onclick = () => {
      useRig(rig);
      closeDialog();
    };
    return make("button", { onclick }, make("img", { alt: "" }), name);
  });
  showDialog("Presets", [
    make("div.presets", {}, cards),
    make("p", {}, "A preset replaces the rig. Undo brings yours back."),
  ]);
  for (const [place, { rig }] of presets.entries()) {
    const request = {
      ...requestFor(state.frame, 240, false),
      sources: ["preview"],
      clipping: false,
    };
    const reply = await fetchPicture({
      ...request,
      rig: { ...rig, subject: state.project.rig.subject },
    });
    cards[place].firstChild.src = jpegUrl(reply.pictures[0]);
  }
}
