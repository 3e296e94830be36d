// The selected keys, each as { path, time }, and what can be done with them.
import { EXISTING, edit, emit, frameAt, lastFrame, now, state } from "./state.js";
import { keyAt, putKey, removeKey, sameTime, trackAt } from "./tracks.js";
import { clamp } from "./vector.js";

let chosen = [];
let copied = [];

const same = (a, b) => String(a.path) === String(b.path) && sameTime(a.time, b.time);
const withKeys = () =>
  selectedKeys().map(({ path, time }) => ({ path, key: structuredClone(keyAt(path, time)) }));
export const nearestFrame = (time) => frameAt(time + 0.5 / state.shot.rate);
export const selectedKeys = () => chosen.filter(({ path, time }) => keyAt(path, time));
export const isSelected = (key) => chosen.some((other) => same(key, other));

export function selectKeys(keys) {
  chosen = keys.filter((key, place) => keys.findIndex((other) => same(key, other)) === place);
  emit("keys");
}

export function toggleKeys(keys) {
  const others = chosen.filter((key) => !keys.some((other) => same(key, other)));
  selectKeys(keys.every(isSelected) ? others : [...others, ...keys]);
}

/** A function that moves the selection by a number of frames from where it is now. */
export function keyMover() {
  const [moving, before, gesture] = [withKeys(), JSON.stringify(state.project.rig), Symbol()];
  const frames = moving.map(({ key }) => nearestFrame(key.time));
  return (offset) => {
    const shift = clamp(offset, -Math.min(...frames), lastFrame() - Math.max(...frames));
    const timeOf = (place) =>
      shift ? state.shot.times[frames[place] + shift] : moving[place].key.time;
    chosen = moving.map(({ path }, place) => ({ path, time: timeOf(place) }));
    // From the start each time, so that a key passed over on the way is not lost.
    edit((project) => {
      project.rig = JSON.parse(before);
      moving.forEach(({ path, key }) => removeKey(path, key.time));
      moving.forEach(({ path, key }, place) => putKey(path, { ...key, time: timeOf(place) }));
    }, gesture);
  };
}

export function deleteKeys() {
  edit(() => selectedKeys().forEach(({ path, time }) => removeKey(path, time)));
  selectKeys([]);
}

export const easeKeys = (ease) =>
  edit(() => selectedKeys().forEach(({ path, time }) => (keyAt(path, time).ease = ease)));

export function copyKeys() {
  copied = withKeys();
}

/** At the playhead. Keys copied from one light go to whichever light is selected. */
export function pasteKeys() {
  const start = Math.min(...copied.map(({ key }) => key.time));
  const fromOne = copied.every(({ path }) => path[0] === "lights" && path[1] === copied[0].path[1]);
  const pasted = copied
    .map(({ path, key }) => ({
      path: fromOne && state.selected !== EXISTING ? path.with(1, state.selected) : path,
      key: { ...structuredClone(key), time: key.time - start + now() },
    }))
    .filter(({ path }) => trackAt(path) !== undefined);
  edit(() => pasted.forEach(({ path, key }) => putKey(path, key)));
  selectKeys(pasted.map(({ path, key }) => ({ path, time: key.time })));
}
