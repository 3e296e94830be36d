// Editing tracks. A track is named by its path in the rig, such as ["lights", 0, "position"].
// Values between keys always come from the server.
import { edit, now, state } from "./state.js";
import { rounded } from "./vector.js";

export const isKeyed = (track) => Array.isArray(track) && track[0]?.time !== undefined;
export const sameTime = (a, b) => Math.abs(a - b) < 2e-4;
const read = (root, path) => path.reduce((part, step) => part?.[step], root);
export const trackAt = (path) => read(state.project.rig, path);
export const valueNow = (path) =>
  isKeyed(trackAt(path)) ? (read(state.values, path) ?? trackAt(path)[0].value) : trackAt(path);
export const keyAt = (path, time) =>
  isKeyed(trackAt(path)) ? trackAt(path).find((key) => sameTime(key.time, time)) : undefined;

function write(root, path, value) {
  const owner = read(root, path.slice(0, -1));
  if (owner) owner[path.at(-1)] = value;
}

/** Inside an edit: add `key`, in place of any at its time. */
export function putKey(path, key) {
  const others = isKeyed(trackAt(path))
    ? trackAt(path).filter((other) => !sameTime(other.time, key.time))
    : [];
  write(
    state.project.rig,
    path,
    [...others, key].sort((a, b) => a.time - b.time),
  );
}

/** Inside an edit: a track that loses its last key keeps that key's value. */
export function removeKey(path, time) {
  const key = keyAt(path, time);
  if (!key) return;
  const rest = trackAt(path).filter((other) => other !== key);
  write(state.project.rig, path, rest.length ? rest : key.value);
}

/** Inside an edit: an animated track, or any under auto-key, gets a key on this frame. */
export function putValue(path, exact) {
  const value = rounded(exact, 6);
  if (state.autoKey || isKeyed(trackAt(path))) {
    putKey(path, { time: now(), value, ease: keyAt(path, now())?.ease ?? "linear" });
  } else {
    write(state.project.rig, path, value);
  }
  write(state.values, path, value);
}

export const setValue = (path, value, gesture) => edit(() => putValue(path, value), gesture);

export function toggleKey(path) {
  const key = { time: now(), value: valueNow(path), ease: "linear" };
  edit(() => (keyAt(path, now()) ? removeKey(path, now()) : putKey(path, key)));
}
