// The viewer's canvas: one picture, two side by side, or two under a wipe.
import { byId, drag, make, painter, pointerIn, press, put, sizeOf, watchSize } from "./dom.js";
import { shownCount, sourceNames } from "./sources.js";
import { change, emit, on, state } from "./state.js";
import { add, clamp } from "./vector.js";

/** Room around the picture for the handles of lights that are out of frame. */
export const MARGIN = 34;
const GAP = 6;
let bitmaps = [];
let pan = [0, 0];
let wipe = 0.5;

/** For each picture, the part of the stage that it may fill and where it is drawn. */
export function panes() {
  const [clientWidth, clientHeight] = sizeOf(byId("stage"));
  const count = state.compare === "side" ? 2 : 1;
  const margin = count === 2 ? GAP : MARGIN;
  const room = [(clientWidth - 2 * margin - GAP * (count - 1)) / count, clientHeight - 2 * MARGIN];
  const [width, height] = state.shot.size;
  const factor = state.zoomed ? 1 / devicePixelRatio : Math.min(room[0] / width, room[1] / height);
  const size = [width * factor, height * factor];
  const slack = size.map((side, axis) => Math.max(side - room[axis], 0) / 2);
  pan = pan.map((offset, axis) => clamp(offset, -slack[axis], slack[axis]));
  return Array.from({ length: count }, (_, place) => {
    const corner = [margin + place * (room[0] + GAP), MARGIN];
    const origin = corner.map((start, axis) =>
      Math.round(start + (room[axis] - size[axis]) / 2 + pan[axis]),
    );
    const low = origin.map((start, axis) => Math.max(start, corner[axis]));
    const high = origin.map((start, axis) =>
      Math.min(start + size[axis], corner[axis] + room[axis]),
    );
    return { origin, size, low, high };
  });
}

export const sharpWidth = () => clamp(Math.round(panes()[0].size[0] * devicePixelRatio), 16, 16384);

function draw() {
  const context = painter(byId("viewer"));
  byId("wipe").hidden = state.compare !== "wipe" || !state.shot;
  if (!state.shot) return;
  const all = panes();
  const names = sourceNames();
  context.font = "12px system-ui";
  bitmaps.slice(0, shownCount()).forEach((bitmap, place) => {
    const { origin, size, low, high } = all[place] ?? all[0];
    const left = state.compare === "wipe" && place ? low[0] + wipe * (high[0] - low[0]) : low[0];
    context.save();
    context.beginPath();
    context.rect(left, low[1], high[0] - left, high[1] - low[1]);
    context.clip();
    if (bitmap) {
      context.drawImage(bitmap, ...origin, ...size);
    } else {
      context.fillStyle = "#000";
      context.fill();
      context.fillStyle = "#999";
      context.fillText("This frame has not been rendered", left + 12, (low[1] + high[1]) / 2);
    }
    context.restore();
    if (state.compare === "single") return;
    context.fillStyle = "#bbb";
    context.textAlign = place ? "right" : "left";
    context.fillText(names[state.sources[place]] ?? "", place ? high[0] : low[0], low[1] - 6);
    context.textAlign = "left";
    Object.assign(byId("wipe").style, {
      left: `${left}px`,
      top: `${low[1]}px`,
      height: `${high[1] - low[1]}px`,
    });
  });
}

export function show(pictures, frame) {
  bitmaps.forEach((bitmap) => bitmap?.close());
  bitmaps = pictures;
  draw();
  const { dataset } = byId("viewer");
  Object.assign(dataset, {
    revision: Number(dataset.revision) + 1,
    frame,
    width: pictures[0]?.width ?? 0,
    missing: pictures.includes(null) ? "yes" : "",
  });
}

function showControls() {
  ["source-a", "source-b"].forEach((id, place) => {
    const options = Object.entries(sourceNames()).map(([value, text]) =>
      make("option", { value }, text),
    );
    byId(id).replaceChildren(...options);
    byId(id).value = state.sources[place];
  });
  byId("compare").value = state.compare;
  byId("source-b").disabled = state.compare === "single";
  press(byId("clipping"), state.clipping);
  press(byId("zoom"), state.zoomed);
}

function showNote() {
  const lost =
    state.scene &&
    !state.scene.tracked &&
    "Camera tracking is lost here, so lights move with the camera";
  const note = state.shot && !state.scene ? "Analysing this frame…" : lost || "";
  put(byId("viewer-note"), "textContent", note);
}

export const toggleZoom = () => change("view", { zoomed: !state.zoomed });

export function startViewer() {
  const setSources = () =>
    change("view", { sources: [byId("source-a").value, byId("source-b").value] });
  byId("source-a").onchange = byId("source-b").onchange = setSources;
  byId("compare").onchange = () => change("view", { compare: byId("compare").value });
  byId("clipping").onclick = () => change("view", { clipping: !state.clipping });
  byId("zoom").onclick = toggleZoom;
  byId("wipe").onpointerdown = (start) =>
    drag(start, (_, event) => {
      const { low, high } = panes()[0];
      wipe = clamp((pointerIn(byId("stage"), event)[0] - low[0]) / (high[0] - low[0]), 0, 1);
      draw();
    });
  byId("viewer").onpointerdown = (start) => {
    const from = pan;
    drag(start, (moved) => {
      if (!state.zoomed) return;
      pan = add(from, moved);
      draw();
      emit("selection");
    });
  };
  watchSize(byId("stage"), () => emit("view"));
  on("project", () => (bitmaps = []));
  on("view project", () => state.project && showControls());
  on("view project", draw);
  on("picture shot project", showNote);
}
