// Asking for pictures: one request in flight, always for the newest state, coarse until it rests.
import { bytesOf, fetchPicture } from "./api.js";
import { debounced, tell } from "./dom.js";
import { shownSources } from "./sources.js";
import { change, emit, moment, on, span, state } from "./state.js";
import { sharpWidth, show } from "./viewer.js";

const EDIT_WIDTH = 480; // coarser still, to keep up with a drag
const REST = 220;
const GLANCE_EVERY = 140;
let wanted = null;
let busy = false;
let glanced = 0;

export function requestFor(frame, width, playing, moving = playing) {
  const [first, last] = span();
  const sources = shownSources();
  const { clipping } = state;
  return { ...moment(), frame, sources, width, playing, moving, first, last, clipping };
}

export const decode = (reply) =>
  Promise.all(reply.pictures.map((text) => text && createImageBitmap(new Blob([bytesOf(text)]))));

/** Values from before the latest edit would pull a dragged handle back, so they are dropped. */
export function present(reply, bitmaps, edits) {
  const current = edits === state.edits && reply.frame === state.frame;
  show(bitmaps, reply.frame);
  change("picture", {
    scene: reply.scene,
    values: current || !state.values ? reply.values : state.values,
  });
  // In playback the side panels follow at a gentler pace, which leaves the time to the picture.
  if (state.playing && performance.now() < glanced + GLANCE_EVERY) return;
  glanced = performance.now();
  emit("glance");
}

async function pump() {
  if (busy) return;
  busy = true;
  while (wanted && state.shot && !state.playing) {
    const [sharp, edits, shot] = [wanted === "sharp", state.edits, state.shot];
    const width = { sharp: sharpWidth(), coarse: state.options.coarseWidth, edit: EDIT_WIDTH }[
      wanted
    ];
    wanted = null;
    try {
      const reply = await fetchPicture(requestFor(state.frame, width, false, !sharp));
      const bitmaps = await decode(reply);
      if (shot === state.shot && !state.playing) present(reply, bitmaps, edits);
      if (!reply.scene) wanted ??= "coarse";
      else if (!sharp && !wanted) sharpen();
    } catch (error) {
      tell(error.message, true);
    }
  }
  busy = false;
}

export function refresh(how = "coarse") {
  wanted = how === "sharp" ? (wanted ?? how) : how;
  pump();
}

const sharpen = debounced(() => busy || refresh("sharp"), REST);

export function startPictures() {
  on("edit", () => refresh("edit"));
  on("frame view playing", () => refresh());
}
