// What the viewer can show: live pictures, and takes.
import { change, state } from "./state.js";

const LIVE = {
  preview: "Preview",
  plate: "Plate",
  light: "Light only",
  depth: "Depth",
  normals: "Normals",
  matte: "Subject matte",
};

export const latest = (quality) => state.project.takes.findLast((take) => take.quality === quality);
export const isStale = (take) =>
  JSON.stringify([take.shot, take.rig]) !== JSON.stringify([state.project.shot, state.project.rig]);
export const takeName = (take) => `Take ${take.number}, ${take.quality}`;
const marked = (name, take) => (take && isStale(take) ? `${name} (older rig)` : name);

export function sourceNames() {
  const takes = Object.fromEntries(
    state.project.takes.map((take) => [take.id, marked(takeName(take), take)]),
  );
  return {
    ...LIVE,
    draft: marked("Draft", latest("draft")),
    final: marked("Final", latest("final")),
    ...takes,
  };
}

/** "draft" and "final" stand for the newest take of that quality. */
export const resolveSource = (source) =>
  source === "draft" || source === "final" ? (latest(source)?.id ?? "none") : source;

export const shownCount = () => (state.compare === "single" ? 1 : 2);
export const shownSources = () => state.sources.slice(0, shownCount()).map(resolveSource);

export const compare = (...sources) =>
  change("view", { sources, compare: state.compare === "wipe" ? "wipe" : "side" });
