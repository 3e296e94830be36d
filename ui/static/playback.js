// Playing in real time: pictures are fetched ahead of the clock, and skipped if they fall behind.
import { fetchPicture } from "./api.js";
import { byId, press, tell } from "./dom.js";
import { decode, present, requestFor } from "./pictures.js";
import { change, frameAt, on, span, state } from "./state.js";

const IN_FLIGHT = 2;
const AHEAD = 12;
const HEAD_START = 200; // milliseconds to fetch in before the clock starts
const MOST_KEPT = 1500;
const sound = new Audio();
const kept = new Map();
let looping = true;
let run = null;

export function togglePlay() {
  if (!state.shot || state.shot.times.length < 2) return;
  const [first, last] = span();
  if (!state.playing && (state.frame >= last || state.frame < first)) state.frame = first;
  change("playing", { playing: !state.playing });
}

function startClock(frame, delay) {
  const time = state.shot.times[frame];
  Object.assign(run, {
    zero: performance.now() + delay - 1000 * time,
    start: frame,
    next: frame,
    shown: -1,
  });
  sound.pause();
  const mine = run;
  setTimeout(() => {
    if (run !== mine || !sound.src) return;
    sound.currentTime = time;
    sound.play().catch(() => {});
  }, delay);
}

const clock = () => (performance.now() - run.zero) / 1000;

function fetchAhead() {
  if (!run) return;
  const [mine, due, last] = [run, Math.max(frameAt(clock()), run.start), span()[1]];
  if (run.next < due) run.next = due + 3;
  for (; run.flying < IN_FLIGHT && run.next <= Math.min(due + AHEAD, last); run.next++) {
    if (kept.get(run.next)?.reply.scene) continue;
    const [frame, edits] = [run.next, state.edits];
    run.flying++;
    fetchPicture(requestFor(frame, state.options.coarseWidth, true)).then(
      (reply) => {
        mine.flying--;
        if (kept.size >= MOST_KEPT) kept.delete(kept.keys().next().value);
        if (run === mine) kept.set(frame, { reply, edits });
        fetchAhead();
      },
      (error) => {
        tell(error.message, true);
        change("playing", { playing: false });
      },
    );
  }
}

async function tick(mine) {
  if (run !== mine) return;
  const [first, last] = span();
  if (clock() >= state.shot.times[last] + 1 / state.shot.rate) {
    if (!looping) return change("playing", { playing: false });
    startClock(first, kept.has(first) ? 0 : HEAD_START);
  }
  fetchAhead();
  let frame = Math.min(Math.max(frameAt(clock()), run.start), last);
  while (frame > run.shown && frame > run.start && !kept.has(frame)) frame--;
  if (frame > run.shown && kept.has(frame)) {
    const { reply, edits } = kept.get(frame);
    if (edits !== state.edits) kept.delete(frame);
    run.shown = frame;
    const bitmaps = await decode(reply);
    if (run !== mine) return;
    state.frame = frame;
    present(reply, bitmaps, edits);
  }
  requestAnimationFrame(() => tick(mine));
}

function restart() {
  byId("play").textContent = state.playing ? "❚❚" : "▶";
  sound.pause();
  run = state.playing ? { flying: 0 } : null;
  if (!run) return;
  startClock(state.frame, HEAD_START);
  tick(run);
}

async function loadSound() {
  URL.revokeObjectURL(sound.src);
  sound.removeAttribute("src");
  const { shot } = state;
  if (!shot.hasSound) return;
  const response = await fetch(
    `/studio/sound?footage=${encodeURIComponent(state.project.shot.footage)}`,
  ).catch(() => null);
  if (!response) return tell("The sound could not be loaded; reload the page to hear it.", true);
  if (!response.ok) return tell(await response.text(), true);
  const blob = await response.blob();
  if (shot === state.shot) sound.src = URL.createObjectURL(blob);
}

export function startPlayback() {
  byId("studio").append(sound);
  byId("play").onclick = togglePlay;
  byId("loop").onclick = () => press(byId("loop"), (looping = !looping));
  press(byId("loop"), looping);
  on("view shot playing", () => kept.clear());
  on("edit", () =>
    kept.forEach((_, frame) => (frame > state.frame && frame < run?.next) || kept.delete(frame)),
  );
  on("playing frame project", restart);
  on("shot", loadSound);
}
