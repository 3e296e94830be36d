// What the viewer's and the frustum's handles share. Both work in this frame's camera axes.
import { toHex } from "./color.js";
import { keepChildren, make } from "./dom.js";
import { state } from "./state.js";
import { setValue, valueNow } from "./tracks.js";
import { rounded, transform, untransform } from "./vector.js";

export const lightName = (light, place) => light.name || `Light ${place + 1}`;
export const isPlaced = (place) =>
  Boolean(state.scene?.toCamera[place] && state.project.rig.lights[place]);
export const isAimed = (place) =>
  isPlaced(place) && state.project.rig.lights[place].type !== "point";
export const seen = (place, name) =>
  transform(state.scene.toCamera[place], valueNow(["lights", place, name]));

export function moveTo(place, name, point, gesture) {
  if (!isPlaced(place)) return;
  setValue(
    ["lights", place, name],
    rounded(untransform(state.scene.toCamera[place], point)),
    gesture,
  );
}

/** One styled handle for each light; `setUp` is called once for each new one. */
export function lightHandles(parent, testId, setUp) {
  const count =
    state.shot && state.scene
      ? Math.min(state.project.rig.lights.length, state.scene.toCamera.length)
      : 0;
  const handles = keepChildren(parent, count, (place) => {
    const handle = make("div.handle");
    handle.dataset.testid = testId;
    setUp(handle, place);
    return handle;
  });
  handles.forEach((handle, place) => {
    const light = state.project.rig.lights[place];
    handle.style.background = toHex(valueNow(["lights", place, "color"]));
    handle.title = lightName(light, place);
    handle.classList.toggle("selected", place === state.selected);
    handle.classList.toggle("off", light.mute);
  });
  return handles;
}
