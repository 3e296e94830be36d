// A row for each light and property, with its keys and its curve.
import { curveOf, duration, owners, pathsOf } from "./curves.js";
import { byId, drag, make, pointerIn, stroke } from "./dom.js";
import { lightName } from "./handles.js";
import { easeKeys, isSelected, keyMover, selectedKeys, selectKeys, toggleKeys } from "./keys.js";
import { EXISTING, on, seek, select, state } from "./state.js";
import { frameUnder, percent } from "./timeline.js";
import { isKeyed, keyAt, toggleKey, trackAt } from "./tracks.js";

const ALWAYS_SHOWN = ["position", "color", "intensity", "exposure"];
const CHANNEL_COLORS = ["#e66", "#7c6", "#6af"];
const CURVE_HEIGHT = 46;

const keysOf = (path) =>
  isKeyed(trackAt(path)) ? trackAt(path).map(({ time }) => ({ path, time })) : [];

function pressKeys(start, keys) {
  if (start.shiftKey || start.ctrlKey || start.metaKey) {
    start.stopPropagation();
    return toggleKeys(keys);
  }
  if (!keys.every(isSelected)) selectKeys(keys);
  const [move, from] = [keyMover(), frameUnder(start)];
  let moved = false;
  const follow = (_, event) =>
    (moved ||= frameUnder(event) !== from) && move(frameUnder(event) - from);
  drag(start, follow, () => moved || seek(from));
}

/** One mark for all the keys of `paths` that are at the same time. */
function marks(paths) {
  const byTime = Map.groupBy(paths.flatMap(keysOf), ({ time }) => time.toFixed(3));
  return [...byTime.values()]
    .filter(([{ time }]) => time >= 0 && time <= duration() + 1e-3)
    .map((keys) => {
      const [{ path, time }] = keys;
      const mark = make(`div.key.${keyAt(path, time).ease}`, {
        keys,
        onpointerdown: (start) => pressKeys(start, keys),
      });
      mark.style.left = percent(time);
      mark.classList.toggle("selected", keys.every(isSelected));
      return mark;
    });
}

function curve(path) {
  const samples = curveOf(path);
  if (!samples) return null;
  const canvas = make("canvas", { width: 2000, height: CURVE_HEIGHT });
  const context = Object.assign(canvas.getContext("2d"), { lineWidth: 2 });
  const [low, high] = [Math.min(...samples.flat()), Math.max(...samples.flat())];
  const height = (value) => 3 + ((CURVE_HEIGHT - 6) * (high - value)) / (high - low || 1);
  samples[0].forEach((_, channel) => {
    const points = samples.map((sample, at) => [
      (canvas.width * at) / (samples.length - 1),
      height(sample[channel]),
    ]);
    stroke(context, points, samples[0].length > 1 ? CHANNEL_COLORS[channel] : "#aaa");
  });
  return canvas;
}

function propertyRow(path) {
  const label = make("div.label", {}, path.slice(path[0] === "lights" ? 2 : 1).join(" "));
  const lane = make("div.lane", { path }, curve(path), marks([path]));
  return make("div.row.property", {}, label, lane);
}

function ownerRows(owner) {
  const name =
    owner === EXISTING ? "Existing light" : lightName(state.project.rig.lights[owner], owner);
  const [paths, isOpen] = [pathsOf(owner), owner === state.selected];
  const label = make(
    "div.label",
    { onclick: () => select(owner) },
    `${isOpen ? "▾" : "▸"} ${name}`,
  );
  const row = make(
    isOpen ? "div.row.selected" : "div.row",
    {},
    label,
    make("div.lane", {}, marks(paths)),
  );
  const shown = paths.filter(
    (path) => isOpen && (ALWAYS_SHOWN.includes(path.at(-1)) || isKeyed(trackAt(path))),
  );
  return [row, ...shown.map(propertyRow)];
}

function draw() {
  byId("rows").replaceChildren(...(state.shot ? owners().flatMap(ownerRows) : []));
  const [first] = state.shot ? selectedKeys() : [];
  byId("ease").disabled = !first;
  if (first) byId("ease").value = keyAt(first.path, first.time).ease;
}

function marquee(start) {
  if (!start.target.matches(".lane") || start.target.id === "ruler") return;
  const [box, from, kept] = [
    byId("marquee"),
    pointerIn(byId("lanes"), start),
    start.shiftKey ? selectedKeys() : [],
  ];
  const stretch = ([x, y]) => {
    const [left, top] = [from[0] + Math.min(x, 0), from[1] + Math.min(y, 0)];
    Object.assign(box, {
      hidden: false,
      style: `left: ${left}px; top: ${top}px; width: ${Math.abs(x)}px; height: ${Math.abs(y)}px`,
    });
  };
  drag(start, stretch, () => {
    const area = box.getBoundingClientRect();
    const inside = [...byId("rows").querySelectorAll(".key")].filter((mark) => {
      const { left, right, top, bottom } = mark.getBoundingClientRect();
      return (
        !box.hidden &&
        right > area.left &&
        left < area.right &&
        bottom > area.top &&
        top < area.bottom
      );
    });
    box.hidden = true;
    if (inside.length || selectedKeys().length)
      selectKeys([...kept, ...inside.flatMap((mark) => mark.keys)]);
  });
}

export function startTimelineRows() {
  byId("lanes").onpointerdown = marquee;
  byId("ease").onchange = () => easeKeys(byId("ease").value);
  // A new key needs the track's value on that frame, which comes with the frame's picture.
  let awaited = null;
  byId("lanes").ondblclick = (event) => {
    if (!event.target.path) return;
    awaited = event.target.path;
    seek(frameUnder(event));
  };
  on("picture", () => {
    if (!awaited || state.values.frame !== state.frame) return;
    const path = awaited;
    awaited = null;
    if (!keyAt(path, state.shot.times[state.frame])) toggleKey(path);
  });
  let drawn = "";
  const outline = () =>
    JSON.stringify(
      owners().map((owner) => [state.project.rig.lights[owner]?.name, pathsOf(owner).map(keysOf)]),
    );
  on("edit", () => drawn !== (drawn = outline()) && draw());
  on("shot selection keys curves project", draw);
}
