export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const add = (a, b) => a.map((value, axis) => value + b[axis]);
export const scale = (a, factor) => a.map((value) => value * factor);
export const subtract = (a, b) => add(a, scale(b, -1));
export const dot = (a, b) => a.reduce((sum, value, axis) => sum + value * b[axis], 0);
export const unit = (a) => scale(a, 1 / Math.hypot(...a));
export const cross = ([a, b, c], [x, y, z]) => [b * z - c * y, c * x - a * z, a * y - b * x];
export const rounded = (value, places = 4) =>
  Array.isArray(value) ? value.map((each) => rounded(each, places)) : Number(value.toFixed(places));

/** Apply a 3x4 rigid transform. */
export const transform = (rows, point) => rows.map((row) => dot([...point, 1], row));

export function untransform(rows, point) {
  const moved = point.map((value, axis) => value - rows[axis][3]);
  return [0, 1, 2].map((axis) =>
    dot(
      moved,
      rows.map((row) => row[axis]),
    ),
  );
}
