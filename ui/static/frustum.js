// The 3D view's scene, drawn by Plotly, and the projection that the overlay shares with it.
import { call } from "./api.js";
import { byId, debounced, make } from "./dom.js";
import { emit, moment, on, state } from "./state.js";
import { add, clamp, cross, dot, scale, subtract, unit } from "./vector.js";

const REACH = 8; // scene units that the plot covers each way from its centre
const CENTRE = [0, 0, 1.1];
const EYE_DISTANCE = 40;
// Plotly's z is up; the camera's y is down and its z is forward.
const toPlot = ([x, y, z]) => [x, z, -y];
const fromPlot = ({ x, y, z }) => [x, -z, y];
const named = ([x, y, z]) => ({ x, y, z });
const VIEWS = {
  orbit: [0.32, -0.68, -0.66],
  top: [0, -1, -0.001],
  side: [1, 0, 0],
  camera: [0, 0, -1],
};

let zoom = 0.55; // half-heights of the view in one scene unit
let camera = cameraFrom("orbit");
let plotly = null;

function cameraFrom(view) {
  const eye = named(toPlot(scale(unit(VIEWS[view]), EYE_DISTANCE)));
  return {
    eye,
    center: named([0, 0, 0]),
    up: named([0, 0, 1]),
    projection: { type: "orthographic" },
  };
}

/** The screen's right and down as scene directions, and pixels in one scene unit. */
export function screenAxes() {
  const forward = unit(subtract(fromPlot(camera.center), fromPlot(camera.eye)));
  const right = unit(cross(forward, fromPlot(camera.up)));
  return { right, down: cross(forward, right), pixels: (zoom * byId("frustum").clientHeight) / 2 };
}

export function project(point) {
  const { right, down, pixels } = screenAxes();
  const offset = subtract(point, add(CENTRE, scale(fromPlot(camera.center), 1 / zoom)));
  const { clientWidth, clientHeight } = byId("frustum");
  return [
    clientWidth / 2 + pixels * dot(offset, right),
    clientHeight / 2 + pixels * dot(offset, down),
  ];
}

/** A plane's corners at depth `z`, clockwise from the top left. */
export const corners = (z) =>
  [
    [-1, -1],
    [1, -1],
    [1, 1],
    [-1, 1],
  ].map(([x, y]) => [x * z * state.scene.lens[0], y * z * state.scene.lens[1], z]);

function layout() {
  const axis = (middle) => ({
    range: [middle - REACH, middle + REACH],
    visible: false,
    showspikes: false,
  });
  const [xaxis, yaxis, zaxis] = toPlot(CENTRE).map(axis);
  const aspectratio = named(Array(3).fill(2 * REACH * zoom));
  const { clientWidth: width, clientHeight: height } = byId("frustum");
  const scene = {
    xaxis,
    yaxis,
    zaxis,
    aspectratio,
    aspectmode: "manual",
    dragmode: "turntable",
    hovermode: false,
  };
  const margin = { l: 0, r: 0, t: 0, b: 0 };
  return {
    width,
    height,
    margin,
    showlegend: false,
    paper_bgcolor: "#161616",
    scene: { ...scene, camera: structuredClone(camera) },
  };
}

function traces({ points: [x, y, z], colors }) {
  const far = corners(state.options.planeDepths.at(-1));
  const outline = [...far.flatMap((corner, n) => [[0, 0, 0], corner, far[(n + 1) % 4]])].map(
    toPlot,
  );
  const along = (axis) => outline.map((point) => point[axis]);
  const shared = { type: "scatter3d", hoverinfo: "skip" };
  return [
    {
      ...shared,
      mode: "markers",
      x,
      y: z,
      z: y.map((down) => -down),
      marker: { size: 1.8, color: colors, line: { width: 0 } },
    },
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

let plotted = "";

async function plot() {
  const { shot, rig, frame } = moment();
  const wanted = JSON.stringify([shot, rig.subject, frame]);
  if (!state.scene || state.playing || wanted === plotted) return;
  plotted = wanted;
  const [library, cloud] = await Promise.all([
    (plotly ??= loadPlotly()),
    call("cloud", { moment: moment() }),
  ]);
  if (!state.scene) return void (plotted = "");
  const element = byId("frustum-plot");
  const isNew = !element.data;
  await library.react(element, traces(cloud), layout(), {
    displayModeBar: false,
    scrollZoom: false,
    doubleClick: false,
  });
  if (!isNew) return;
  for (const name of ["plotly_relayouting", "plotly_relayout"]) {
    element.on(name, (update) => {
      camera = { ...camera, ...update["scene.camera"] };
      emit("orbit");
    });
  }
}

function relayout() {
  emit("orbit");
  if (byId("frustum-plot").data) window.Plotly.relayout(byId("frustum-plot"), layout());
}

export function startFrustum() {
  on("picture", debounced(plot, 350));
  for (const each of document.querySelectorAll("[data-view]")) {
    each.onclick = () => {
      camera = cameraFrom(each.dataset.view);
      relayout();
    };
  }
  const zoomBy = (event) => {
    event.preventDefault();
    event.stopPropagation();
    zoom = clamp(zoom * Math.exp(-event.deltaY / 600), 0.06, 2);
    relayout();
  };
  byId("frustum").addEventListener("wheel", zoomBy, { passive: false, capture: true });
  new ResizeObserver(relayout).observe(byId("frustum"));
}
