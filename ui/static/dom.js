export const byId = (id) => document.getElementById(id);

/** An element. Children that are strings become text, never markup. */
export function make(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const button = (text, onclick, properties = {}) =>
  make("button", { type: "button", onclick, ...properties }, text);

export const field = (label, ...controls) =>
  make("div.field", {}, make("span", {}, label), controls);

export function choice(label, options, value, onchange) {
  const entries = Object.entries(options).map(([key, text]) =>
    make("option", { value: key }, text),
  );
  const select = make(
    "select",
    { ariaLabel: label, onchange: () => onchange?.(select.value) },
    entries,
  );
  select.value = value;
  return select;
}

export const press = (element, on) => element.setAttribute("aria-pressed", Boolean(on));

export const fileName = (path) => path.split(/[\\/]/).pop();

export function pointerIn(element, event) {
  const box = element.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

const sizes = new WeakMap();
const measure = (element) => sizes.set(element, [element.clientWidth, element.clientHeight]);

/** Remembered, since asking an element after any change lays the whole page out again. */
export const sizeOf = (element) => sizes.get(element);

export function watchSize(element, onResize) {
  measure(element);
  new ResizeObserver(() => measure(element) && onResize()).observe(element);
}

/** Setting a property to the value that it has would still repaint. */
export function put(element, name, value) {
  if (element[name] !== String(value)) element[name] = value;
}

export function place(element, [x, y]) {
  element.style.left = `${x}px`;
  element.style.top = `${y}px`;
}

/** Follow a press until its release; `move` gets how far the pointer has come. */
export function drag(start, move, end) {
  start.preventDefault();
  start.stopPropagation();
  document.activeElement?.blur();
  const listening = new AbortController();
  const options = { signal: listening.signal };
  const moved = (event) =>
    move([event.clientX - start.clientX, event.clientY - start.clientY], event);
  const finish = (event) => {
    listening.abort();
    end?.(event);
  };
  window.addEventListener("pointermove", moved, options);
  window.addEventListener("pointerup", finish, options);
  window.addEventListener("pointercancel", finish, options);
}

/** Keep `count` children in `parent`, so that an element survives being dragged. */
export function keepChildren(parent, count, create) {
  while (parent.children.length > count) parent.lastChild.remove();
  while (parent.children.length < count) parent.append(create(parent.children.length));
  return [...parent.children];
}

/** A cleared context whose units are CSS pixels, for a canvas that fills its parent. */
export function painter(canvas) {
  const [width, height] = sizeOf(canvas.parentNode).map((side) =>
    Math.round(side * devicePixelRatio),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

export function stroke(context, points, color) {
  context.beginPath();
  points.forEach((point) => context.lineTo(...point));
  context.strokeStyle = color;
  context.stroke();
}

export function debounced(work, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  };
}

export function tell(text, isError = false) {
  const messages = byId("messages");
  if ([...messages.children].some((shown) => shown.textContent === text)) return;
  const message = make(isError ? "div.error" : "div", { onclick: () => message.remove() }, text);
  messages.append(message);
  setTimeout(() => message.remove(), isError ? 15000 : 7000);
}

export function download(href, name = "") {
  make("a", { href, download: name }).click();
}

export function pickLocalFile(accept) {
  return new Promise((resolve) => {
    const input = make("input", { type: "file", accept, onchange: () => resolve(input.files[0]) });
    input.click();
  });
}
