// Every track in the rig, and the server's samples of the keyed ones across the shot.
import { call } from "./api.js";
import { debounced } from "./dom.js";
import { EXISTING, emit, on, state } from "./state.js";
import { isKeyed, trackAt } from "./tracks.js";

const LIGHT_TRACKS = [
  "position",
  "color",
  "intensity",
  "target",
  "size",
  "cone",
  "feather",
  "specular",
  "shadow",
];
let curves = new Map();

export const duration = () => Math.max(state.shot.times.at(-1), 1 / state.shot.rate);
export const curveOf = (path) => (isKeyed(trackAt(path)) ? curves.get(String(path)) : undefined);

export function pathsOf(owner) {
  if (owner !== EXISTING) return LIGHT_TRACKS.map((name) => ["lights", owner, name]);
  return ["subject", "background"].flatMap((side) =>
    ["exposure", "tint"].map((name) => ["existing", side, name]),
  );
}

export const owners = () => [...state.project.rig.lights.keys(), EXISTING];

async function sample() {
  if (!state.shot) return;
  const paths = owners()
    .flatMap(pathsOf)
    .filter((path) => isKeyed(trackAt(path)));
  const sampled = paths.length
    ? await call("curves", { tracks: paths.map(trackAt), start: 0, end: duration() })
    : [];
  curves = new Map(paths.map((path, place) => [String(path), sampled[place]]));
  emit("curves");
}

export const startCurves = () => on("edit shot", debounced(sample, 120));
