// The 3D view's scene, drawn by Plotly, and the projection that the overlay shares with it.
import { call } from "./api.js";
import { byId, debounced, drag, make, sizeOf, watchSize } from "./dom.js";
import { emit, moment, on, state } from "./state.js";
import { clamp, cross, dot, scale, subtract, unit } from "./vector.js";

const REACH = 8; // scene units that the plot covers each way from its centre
const CENTRE = [0, 0, 1.1];
const EYE_DISTANCE = 40;
const OVERHEAD = 1.57;
// Each view is a turn to the right of the camera, and a rise above it, in radians.
const VIEWS = { orbit: [0.45, 0.75], top: [0, OVERHEAD], side: [Math.PI / 2, 0], camera: [0, 0] };
// Plotly's z is up; the camera's y is down and its z is forward.
const toPlot = ([x, y, z]) => [x, z, -y];
const named = ([x, y, z]) => ({ x, y, z });

let [turn, rise] = VIEWS.orbit;
let zoom = 0.55; // half-heights of the view in one scene unit
let plotly = null;
let plotted = "";

export const frustumSize = () => sizeOf(byId("frustum"));

const towardsEye = () => [
  Math.sin(turn) * Math.cos(rise),
  -Math.sin(rise),
  -Math.cos(turn) * Math.cos(rise),
];

/** The screen's right and down as scene directions, and pixels in one scene unit. */
export function screenAxes() {
  const forward = scale(towardsEye(), -1);
  const right = unit(cross(forward, [0, -1, 0]));
  return { right, down: cross(forward, right), pixels: (zoom * frustumSize()[1]) / 2 };
}

export function project(point) {
  const { right, down, pixels } = screenAxes();
  const offset = subtract(point, CENTRE);
  const [clientWidth, clientHeight] = frustumSize();
  return [
    clientWidth / 2 + pixels * dot(offset, right),
    clientHeight / 2 + pixels * dot(offset, down),
  ];
}

/** A plane's corners at depth `z`, clockwise from the top left. */
export function corners(z) {
  const [x, y] = scale(state.scene.lens, z);
  return [
    [-x, -y, z],
    [x, -y, z],
    [x, y, z],
    [-x, y, z],
  ];
}

const camera = () => ({
  eye: named(toPlot(scale(towardsEye(), EYE_DISTANCE))),
  center: named([0, 0, 0]),
  up: named([0, 0, 1]),
  projection: { type: "orthographic" },
});

function layout() {
  const axis = (middle) => ({ range: [middle - REACH, middle + REACH], visible: false });
  const [xaxis, yaxis, zaxis] = toPlot(CENTRE).map(axis);
  const aspectratio = named(Array(3).fill(2 * REACH * zoom));
  return {
    width: frustumSize()[0],
    height: frustumSize()[1],
    margin: { l: 0, r: 0, t: 0, b: 0 },
    showlegend: false,
    paper_bgcolor: "#161616",
    scene: {
      xaxis,
      yaxis,
      zaxis,
      aspectratio,
      aspectmode: "manual",
      hovermode: false,
      camera: camera(),
    },
  };
}

function traces({ points: [x, y, z], colors }) {
  const far = corners(state.options.planeDepths.at(-1));
  const outline = far.flatMap((corner, n) => [[0, 0, 0], corner, far[(n + 1) % 4]]).map(toPlot);
  const along = (axis) => outline.map((point) => point[axis]);
  const shared = { type: "scatter3d", hoverinfo: "skip" };
  const marker = { size: 1.8, color: colors, line: { width: 0 } };
  return [
    { ...shared, mode: "markers", x, y: z, z: y.map((down) => -down), marker },
    {
      ...shared,
      mode: "lines",
      x: along(0),
      y: along(1),
      z: along(2),
      line: { color: "#666", width: 1.5 },
    },
  ];
}

function loadPlotly() {
  return new Promise((resolve) => {
    document.head.append(
      make("script", { src: "/studio/plotly.js", onload: () => resolve(window.Plotly) }),
    );
  });
}

async function plot() {
  const { shot, rig, frame } = moment();
  const wanted = JSON.stringify([shot, rig.subject, frame]);
  if (!state.scene || state.playing || wanted === plotted) return;
  plotted = wanted;
  plotly ??= loadPlotly();
  const [library, cloud] = await Promise.all([plotly, call("cloud", { moment: moment() })]);
  const settings = { displayModeBar: false, plotGlPixelRatio: devicePixelRatio };
  if (state.scene) library.react(byId("frustum-plot"), traces(cloud), layout(), settings);
  else plotted = "";
}

function relayout(update) {
  emit("orbit");
  if (byId("frustum-plot").data) window.Plotly.relayout(byId("frustum-plot"), update);
}

function lookFrom([newTurn, newRise]) {
  [turn, rise] = [newTurn, clamp(newRise, -OVERHEAD, OVERHEAD)];
  relayout({ "scene.camera": camera() });
}

export function startFrustum() {
  on("picture", debounced(plot, 350));
  for (const each of document.querySelectorAll("[data-view]"))
    each.onclick = () => lookFrom(VIEWS[each.dataset.view]);
  // The view is steered from here rather than by Plotly, so that the overlay never lags behind it.
  byId("frustum").onpointerdown = (start) => {
    const from = [turn, rise];
    drag(start, ([x, y]) => lookFrom([from[0] - x / 130, from[1] + y / 130]));
  };
  byId("frustum").onwheel = (event) => {
    event.preventDefault();
    zoom = clamp(zoom * Math.exp(-event.deltaY / 600), 0.06, 2);
    relayout(layout());
  };
  watchSize(byId("frustum"), () => relayout(layout()));
}
