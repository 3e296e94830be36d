// The page's state, who is told when it changes, and undo.
import { clamp } from "./vector.js";

export const state = {
  project: null, // what is saved
  path: null,
  options: null, // the engine's defaults and constants
  shot: null, // the footage's size, times and so on
  frame: 0,
  selected: 0, // a light's place in the rig, or EXISTING
  values: null, // each track's value on this frame, from the server
  scene: null, // the lens, the camera and the MPLI on this frame; null until analysed
  edits: 0,
  playing: false,
  autoKey: false,
  sources: ["preview", "plate"],
  compare: "single",
  clipping: false,
  zoomed: false,
};
export const EXISTING = -1;

const listeners = {};

/** `topics` are names with spaces between, such as "edit frame". */
export function on(topics, listener) {
  for (const topic of topics.split(" ")) (listeners[topic] ??= []).push(listener);
}

export function emit(topic) {
  listeners[topic]?.forEach((listener) => listener());
}

export function change(topic, values) {
  Object.assign(state, values);
  emit(topic);
}

export const lastFrame = () => state.shot.times.length - 1;
export const now = () => state.shot.times[state.frame];
export const selectedLight = () => state.project.rig.lights[state.selected];
export const moment = () => ({
  shot: state.project.shot,
  rig: state.project.rig,
  frame: state.frame,
});
export const seek = (frame) => change("frame", { frame: clamp(Math.round(frame), 0, lastFrame()) });
export const select = (selected) => change("selection", { selected });

export function span() {
  const last = Math.min(state.project.last ?? Infinity, lastFrame());
  return [Math.min(state.project.first, last), last];
}

/** The frame that is on screen at `time`. */
export function frameAt(time) {
  let [low, high] = [0, lastFrame()];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    [low, high] = state.shot.times[middle] <= time + 1e-4 ? [middle, high] : [low, middle - 1];
  }
  return low;
}

export const history = { past: [], future: [], gesture: null };

function snapshot() {
  const { shot, rig, first, last } = state.project;
  return JSON.stringify({ shot, rig, first, last });
}

function edited() {
  state.selected = Math.min(state.selected, state.project.rig.lights.length - 1);
  change("edit", { edits: state.edits + 1 });
}

/** Change the project. Edits in a row with the same `gesture` are one step of undo. */
export function edit(apply, gesture = null) {
  const before = snapshot();
  apply(state.project);
  if (snapshot() === before) return;
  if (!gesture || gesture !== history.gesture) history.past.push(before);
  Object.assign(history, { future: [], gesture });
  edited();
}

function travel(from, to) {
  if (!from.length) return;
  to.push(snapshot());
  Object.assign(state.project, JSON.parse(from.pop()));
  history.gesture = null;
  edited();
}

export const undo = () => travel(history.past, history.future);
export const redo = () => travel(history.future, history.past);
