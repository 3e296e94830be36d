// Dragging lights on the picture, and clicking its surfaces.
import { call } from "./api.js";
import { byId, drag, make, place, pointerIn, press, tell } from "./dom.js";
import { isAimed, isPlaced, lightHandles, moveTo, seen } from "./handles.js";
import { edit, moment, now, on, select, selectedLight, state } from "./state.js";
import { add, clamp, scale, subtract } from "./vector.js";
import { MARGIN, panes } from "./viewer.js";

// A light nearer than this, or behind the camera, is drawn as if it were at this depth.
const NEAREST = 0.2;
// Everything out of frame is squeezed into the margin; this many pixels out is half-way across.
const HALF_WAY = 220;
let tool = null;

const halves = (z) => scale(state.scene.lens, Math.max(z, NEAREST));
const room = (low) => Math.min(MARGIN, low) - (low > 20 ? 10 : 2);

function toScreen(point) {
  const { origin, size, low, high } = panes()[0];
  return [0, 1].map((axis) => {
    const at = origin[axis] + (size[axis] * (1 + point[axis] / halves(point[2])[axis])) / 2;
    const edge = clamp(at, low[axis], high[axis]);
    return edge + (room(low[axis]) * (at - edge)) / (Math.abs(at - edge) + HALF_WAY);
  });
}

function fromScreen(position, z) {
  const { origin, size, low, high } = panes()[0];
  const across = [0, 1].map((axis) => {
    const edge = clamp(position[axis], low[axis], high[axis]);
    const share = clamp((position[axis] - edge) / room(low[axis]), -0.9, 0.9);
    const at = edge + (HALF_WAY * share) / (1 - Math.abs(share));
    return ((2 * (at - origin[axis])) / size[axis] - 1) * halves(z)[axis];
  });
  return [...across, z];
}

function dragPoint(start, light, name) {
  select(light);
  const [point, gesture] = [seen(light, name), Symbol()];
  const from = toScreen(point);
  drag(
    start,
    (moved) => state.scene && moveTo(light, name, fromScreen(add(from, moved), point[2]), gesture),
  );
}

let wheeling = { gesture: null, until: 0 };

/** Nearer or further, staying on the same spot of the picture. */
function pushLight(event) {
  event.preventDefault();
  const hovered = [...(event.target.parentNode?.children ?? [])].indexOf(event.target);
  if (event.target.dataset.testid === "viewer-handle") select(hovered);
  if (!isPlaced(state.selected)) return;
  const [x, y, z] = seen(state.selected, "position");
  const depth =
    z -
    Math.sign(event.deltaY) *
      Math.min(Math.abs(event.deltaY), 100) *
      0.0005 *
      Math.max(Math.abs(z), 0.6);
  const growth = Math.max(depth, NEAREST) / Math.max(z, NEAREST);
  wheeling = {
    gesture: event.timeStamp < wheeling.until ? wheeling.gesture : Symbol(),
    until: event.timeStamp + 500,
  };
  moveTo(state.selected, "position", [x * growth, y * growth, depth], wheeling.gesture);
}

function setTool(name) {
  tool = name === tool ? null : name;
  byId("stage").classList.toggle("picking", Boolean(tool));
  document
    .querySelectorAll("[data-tool]")
    .forEach((each) => press(each, each.dataset.tool === tool));
}

export const dropTool = () => setTool(null);

async function useTool(event) {
  if (!tool || !state.scene) return;
  const pointer = pointerIn(byId("stage"), event);
  const pane = panes().find(({ low, high }) =>
    pointer.every((at, axis) => at >= low[axis] && at <= high[axis]),
  );
  if (!pane) return;
  const [x, y] = subtract(pointer, pane.origin).map((offset, axis) =>
    clamp(offset / pane.size[axis], 0, 1),
  );
  const [used, light, pick] = [tool, state.selected, { time: now(), x, y }];
  dropTool();
  if (used === "subject") return edit(({ rig }) => (rig.subject = pick));
  if (!selectedLight()) return tell("Select a light first.");
  if (used === "follow")
    return edit(() => Object.assign(selectedLight(), { anchor: "point", follow: pick }));
  const [point, gesture] = [await call("surface", { moment: moment(), x, y }), Symbol()];
  // A point light has no aim, so aiming one makes it a spot.
  edit(
    ({ rig }) => rig.lights[light].type === "point" && (rig.lights[light].type = "spot"),
    gesture,
  );
  moveTo(light, "target", point, gesture);
}

export function startViewerHandles() {
  const [lights, target] = [
    make("div"),
    make("div.handle.target", { title: "Target", hidden: true }),
  ];
  byId("viewer-handles").append(lights, target);
  target.onpointerdown = (start) => dragPoint(start, state.selected, "target");
  const setUp = (handle, light) =>
    (handle.onpointerdown = (start) => dragPoint(start, light, "position"));
  on("picture edit selection view project", () => {
    lightHandles(lights, "viewer-handle", setUp).forEach((handle, light) => {
      const point = seen(light, "position");
      place(handle, toScreen(point));
      const inFrame =
        point[2] > 0 &&
        [0, 1].every((axis) => Math.abs(point[axis]) <= state.scene.lens[axis] * point[2]);
      handle.classList.toggle("away", !inFrame);
    });
    target.hidden = !isAimed(state.selected);
    if (!target.hidden) place(target, toScreen(seen(state.selected, "target")));
  });
  byId("stage").addEventListener("wheel", pushLight, { passive: false });
  byId("viewer").addEventListener("click", useTool);
  document
    .querySelectorAll("[data-tool]")
    .forEach((each) => (each.onclick = () => setTool(each.dataset.tool)));
}
