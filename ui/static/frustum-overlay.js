// What must follow a drag at once, drawn over the 3D view: the MPLI planes, paths and handles.
import { bytesOf } from "./api.js";
import { curveOf } from "./curves.js";
import { byId, drag, keepChildren, make, painter, place, stroke } from "./dom.js";
import { corners, frustumSize, project, screenAxes } from "./frustum.js";
import { isAimed, isPlaced, lightHandles, moveTo, seen } from "./handles.js";
import { on, select, state } from "./state.js";
import { add, clamp, dot, scale, subtract, transform } from "./vector.js";

// Arms differ in length, in pixels, so that their tips stay apart when two point the same way.
const AXES = [
  { name: "x", direction: [1, 0, 0], color: "#e66", length: 30 },
  { name: "y", direction: [0, -1, 0], color: "#7c6", length: 48 },
  { name: "z", direction: [0, 0, 1], color: "#6af", length: 66 },
];

/** Drag in the plane of the screen, or along `direction`. */
function dragPoint(start, light, name, direction) {
  select(light);
  const [from, gesture, { right, down, pixels }] = [seen(light, name), Symbol(), screenAxes()];
  drag(start, ([x, y]) => {
    let moved = scale(add(scale(right, x), scale(down, y)), 1 / pixels);
    if (direction)
      moved = scale(
        direction,
        dot(moved, direction) / (dot(direction, right) ** 2 + dot(direction, down) ** 2),
      );
    moveTo(light, name, add(from, moved), gesture);
  });
}

function paintPlanes() {
  const [width, height] = state.options.planeSize;
  const cells = keepChildren(byId("planes"), state.options.planeDepths.length, (plane) =>
    make("div", {}, make("canvas", { width, height }), `z ${state.options.planeDepths[plane]}`),
  );
  if (!state.scene) return;
  const bytes = bytesOf(state.scene.planes);
  cells.forEach((cell, plane) => {
    const image = new ImageData(width, height);
    for (let at = 0; at < width * height; at++) {
      const from = 3 * (plane * width * height + at);
      for (let channel = 0; channel < 3; channel++)
        image.data[4 * at + channel] = bytes[from + channel];
      image.data[4 * at + 3] = 255;
    }
    cell.firstChild.getContext("2d").putImageData(image, 0, 0);
  });
}

function drawPlanes(context) {
  state.options.planeDepths.forEach((depth, plane) => {
    const outline = corners(depth).map(project);
    context.save();
    context.transform(
      ...subtract(outline[1], outline[0]),
      ...subtract(outline[3], outline[0]),
      ...outline[0],
    );
    context.globalAlpha = 0.3;
    context.drawImage(byId("planes").children[plane].firstChild, 0, 0, 1, 1);
    context.restore();
    stroke(context, [...outline, outline[0]], "#777");
  });
  const [x, y] = project([0, 0, 0]);
  context.fillStyle = "#ccc";
  context.fillRect(x - 4, y - 4, 8, 8);
  context.fillText("camera", x + 8, y + 12);
}

export function startFrustumOverlay() {
  const [lights, target] = [
    make("div"),
    make("div.handle.target", { title: "Target", hidden: true }),
  ];
  target.onpointerdown = (start) => dragPoint(start, state.selected, "target");
  const arms = AXES.map(({ name, direction, color }) => {
    const onpointerdown = (start) => dragPoint(start, state.selected, "position", direction);
    return make(
      "div.handle.axis",
      { title: `Move along ${name}`, style: `background: ${color}`, hidden: true, onpointerdown },
      name,
    );
  });
  byId("frustum-handles").append(lights, target, ...arms);
  const setUp = (handle, light) =>
    (handle.onpointerdown = (start) => dragPoint(start, light, "position"));
  const inView = (at) => at.map((along, axis) => clamp(along, 10, frustumSize()[axis] - 10));

  function draw() {
    const context = painter(byId("frustum-overlay"));
    if (state.scene) drawPlanes(context);
    lightHandles(lights, "frustum-handle", setUp).forEach((handle, light) => {
      const at = project(seen(light, "position"));
      place(handle, inView(at));
      handle.classList.toggle("away", String(inView(at)) !== String(at));
      const path = curveOf(["lights", light, "position"]) ?? [];
      stroke(
        context,
        path.map((point) => project(transform(state.scene.toCamera[light], point))),
        "#f0a840",
      );
      if (isAimed(light)) stroke(context, [at, project(seen(light, "target"))], "#fff8");
    });
    target.hidden = !isAimed(state.selected);
    if (!target.hidden) place(target, inView(project(seen(state.selected, "target"))));
    const { right, down } = screenAxes();
    AXES.forEach(({ direction, color, length }, axis) => {
      const onScreen = [dot(direction, right), dot(direction, down)];
      arms[axis].hidden = !isPlaced(state.selected) || Math.hypot(...onScreen) < 0.3;
      if (arms[axis].hidden) return;
      const from = inView(project(seen(state.selected, "position")));
      const tip = add(from, scale(onScreen, length / Math.hypot(...onScreen)));
      stroke(context, [from, tip], color);
      place(arms[axis], tip);
    });
  }

  on("glance", paintPlanes);
  on("glance edit selection orbit curves project", draw);
}
