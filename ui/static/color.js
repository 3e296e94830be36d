// A browser's colour picker speaks sRGB; a rig's colours are linear.
const encode = (light) => (light <= 0.0031308 ? 12.92 * light : 1.055 * light ** (1 / 2.4) - 0.055);
const decode = (code) => (code <= 0.04045 ? code / 12.92 : ((code + 0.055) / 1.055) ** 2.4);

export function toHex(color) {
  const top = Math.max(1, ...color);
  const bytes = color.map((light) => Math.round(255 * encode(light / top)));
  return `#${bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

export const fromHex = (hex) =>
  [1, 3, 5].map((at) => decode(parseInt(hex.slice(at, at + 2), 16) / 255));
