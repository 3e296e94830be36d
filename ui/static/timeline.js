// The ruler: thumbnails, timecode, the playhead, and the in and out points.
import { call, jpegUrl } from "./api.js";
import { duration } from "./curves.js";
import { byId, drag, make, pointerIn, press, put } from "./dom.js";
import { nearestFrame } from "./keys.js";
import { edit, emit, now, on, seek, span, state } from "./state.js";

export const percent = (time) => `${(100 * time) / duration()}%`;
export const frameUnder = (event) =>
  nearestFrame((duration() * pointerIn(byId("ruler"), event)[0]) / byId("ruler").clientWidth);

export const setIn = () =>
  edit((project) =>
    Object.assign(project, {
      first: state.frame,
      last: span()[1] < state.frame ? null : project.last,
    }),
  );
export const setOut = () =>
  edit((project) =>
    Object.assign(project, {
      last: state.frame,
      first: project.first > state.frame ? 0 : project.first,
    }),
  );

function showPlayhead() {
  if (!state.shot) return;
  const timecode = state.values?.timecode ?? "";
  put(byId("timecode"), "textContent", `${timecode}  ·  frame ${state.frame}`);
  byId("playhead").style.left =
    `calc(var(--labels) + (100% - var(--labels) - 12px) * ${now() / duration()})`;
}

let shownSpan = "";

function showRuler() {
  if (!state.shot) return;
  shownSpan = String(span());
  const [first, last] = span().map((frame) => state.shot.times[frame]);
  byId("before-in").style.width = percent(first);
  byId("after-out").style.width = percent(state.shot.times.length > 1 ? duration() - last : 0);
  const roomy = (90 * duration()) / byId("ruler").clientWidth;
  const step =
    [0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 300, 900].find((seconds) => seconds > roomy) ?? 3600;
  const ticks = Array.from(
    { length: Math.floor(duration() / step) + 1 },
    (_, count) => count * step,
  );
  byId("ticks").replaceChildren(
    ...ticks.map((time) =>
      make("span", { style: `left: ${percent(time)}` }, `${Number(time.toFixed(2))} s`),
    ),
  );
}

let thumbnailed = null;

/** After the first lit picture, which they would otherwise delay. */
async function showThumbnails() {
  const { shot } = state;
  if (!state.scene || thumbnailed === shot) return;
  thumbnailed = shot;
  const pictures = await call("thumbnails", { shot: state.project.shot });
  if (shot === state.shot)
    byId("thumbnails").replaceChildren(
      ...pictures.map((text) => make("img", { src: jpegUrl(text), alt: "" })),
    );
}

function zoom() {
  const timeline = byId("timeline");
  const fromLeft = byId("playhead").offsetLeft - timeline.scrollLeft;
  byId("lanes").style.width = `${100 * 2 ** byId("timeline-zoom").value}%`;
  timeline.scrollLeft = byId("playhead").offsetLeft - fromLeft;
  showRuler();
  emit("keys");
}

export function startTimeline() {
  byId("ruler").onpointerdown = (start) => {
    if (!state.shot) return;
    const scrub = (_, event) => frameUnder(event) === state.frame || seek(frameUnder(event));
    scrub(null, start);
    drag(start, scrub);
  };
  byId("set-in").onclick = setIn;
  byId("set-out").onclick = setOut;
  byId("auto-key").onclick = () => press(byId("auto-key"), (state.autoKey = !state.autoKey));
  byId("timeline-zoom").oninput = zoom;
  on("project", () => byId("thumbnails").replaceChildren());
  on("frame picture", showPlayhead);
  on("picture", showThumbnails);
  on("shot view", showRuler);
  on("edit", () => state.shot && shownSpan !== String(span()) && showRuler());
}
