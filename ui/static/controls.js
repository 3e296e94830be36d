// Inspector rows for animatable values. Each element has `refresh`, which shows the current value.
import { call } from "./api.js";
import { fromHex, toHex } from "./color.js";
import { button, field, make, put } from "./dom.js";
import { now } from "./state.js";
import { isKeyed, keyAt, setValue, toggleKey, trackAt, valueNow } from "./tracks.js";
import { clamp, rounded } from "./vector.js";

const AS_IS = { shown: (value) => value, stored: (value) => value };

function typed(label, [low, high], read, write) {
  const input = make("input", { type: "number", step: "any", ariaLabel: label });
  input.refresh = () => input === document.activeElement || put(input, "value", rounded(read(), 3));
  input.onchange = () => {
    if (Number.isFinite(input.valueAsNumber)) write(clamp(input.valueAsNumber, low, high));
    input.value = rounded(read(), 3);
  };
  return input;
}

/** A slider or colour picker, whose whole drag is one step of undo. */
function live(properties, read, write) {
  let gesture = Symbol();
  const input = make("input", {
    ...properties,
    oninput: () => write(input.value, gesture),
    onchange: () => (gesture = Symbol()),
  });
  input.refresh = () => put(input, "value", read());
  return input;
}

function diamond(label, path) {
  const control = button("", () => toggleKey(path), {
    className: "diamond",
    title: "Set or remove a key on this frame",
    ariaLabel: `Key ${label}`,
  });
  control.refresh = () => {
    put(control, "textContent", keyAt(path, now()) ? "◆" : "◇");
    control.classList.toggle("animated", isKeyed(trackAt(path)));
  };
  return control;
}

function components(label, path, names, limits) {
  return [...names].map((name, axis) =>
    typed(
      `${label} ${name}`,
      limits,
      () => valueNow(path)[axis],
      (value) => setValue(path, valueNow(path).with(axis, value)),
    ),
  );
}

export function numberRow(label, path, [min, max], limits = [min, max], { shown, stored } = AS_IS) {
  const [read, write] = [
    () => shown(valueNow(path)),
    (value, gesture) => setValue(path, stored(Number(value)), gesture),
  ];
  const slider = live(
    { type: "range", min, max, step: (max - min) / 200, ariaLabel: `${label} slider` },
    read,
    write,
  );
  return field(label, slider, typed(label, limits, read, write), diamond(label, path));
}

/** Only the plain value, with no slider or key of its own. */
export const valueRow = (label, path, limits) =>
  field(
    label,
    typed(
      label,
      limits,
      () => valueNow(path),
      (value) => setValue(path, value),
    ),
  );

export const pointRow = (label, path) =>
  field(label, ...components(label, path, "xyz", [-1e4, 1e4]), diamond(label, path));

export function colorRows(label, path) {
  const picker = live(
    { type: "color", ariaLabel: label },
    () => toHex(valueNow(path)),
    (hex, gesture) => setValue(path, fromHex(hex), gesture),
  );
  let latest = 0;
  const warm = async (kelvin, gesture) => {
    const mine = ++latest;
    slider.value = number.value = clamp(Number(kelvin), 1000, 15000);
    const color = await call("kelvin", { kelvin: Number(number.value) });
    if (mine === latest) setValue(path, color, gesture);
  };
  const number = make("input", {
    type: "number",
    placeholder: "K",
    ariaLabel: `${label} in Kelvin`,
    onchange: () => number.value && warm(number.value),
  });
  const slider = live(
    {
      type: "range",
      min: 1500,
      max: 12000,
      step: 50,
      value: 6500,
      ariaLabel: `${label} in Kelvin slider`,
    },
    () => slider.value,
    warm,
  );
  return [
    field(label, picker, ...components(label, path, "RGB", [0, 100]), diamond(label, path)),
    field("Kelvin", slider, number),
  ];
}
