// Takes and exports: starting them, their progress, and what can be done with them afterwards.
import { call } from "./api.js";
import { button, byId, download, make, tell } from "./dom.js";
import { refresh } from "./pictures.js";
import { change, edit, emit, on, span, state } from "./state.js";

const LIVE = {
  preview: "Preview",
  plate: "Plate",
  light: "Light only",
  depth: "Depth",
  normals: "Normals",
  matte: "Subject matte",
};
const POLL_EVERY = 500;
let jobs = [];
const downloadWhenDone = new Set();

const latest = (quality) => state.project.takes.findLast((take) => take.quality === quality);
const isStale = (take) =>
  JSON.stringify([take.shot, take.rig]) !== JSON.stringify([state.project.shot, state.project.rig]);
const isActive = (job) => job?.state === "running" || job?.state === "waiting";
const takeName = (take) => `Take ${take.number}, ${take.quality}`;
const marked = (name, take) => (take && isStale(take) ? `${name} (older rig)` : name);

export function sourceNames() {
  const takes = Object.fromEntries(
    state.project.takes.map((take) => [take.id, marked(takeName(take), take)]),
  );
  return {
    ...LIVE,
    draft: marked("Draft", latest("draft")),
    final: marked("Final", latest("final")),
    ...takes,
  };
}

/** "draft" and "final" stand for the newest take of that quality. */
export const resolveSource = (source) =>
  source === "draft" || source === "final" ? (latest(source)?.id ?? "none") : source;

async function render(quality) {
  if (!state.shot) return;
  const [first, last] =
    byId("render-range").value === "frame" ? [state.frame, state.frame] : span();
  const id = [...crypto.getRandomValues(new Uint8Array(16))]
    .map((byte) => byte.toString(16).padStart(2, "0"))
    .join("");
  const number = Math.max(0, ...state.project.takes.map((take) => take.number)) + 1;
  const take = structuredClone({
    id,
    number,
    quality,
    first,
    last,
    shot: state.project.shot,
    rig: state.project.rig,
  });
  await call("render_take", { take });
  state.project.takes.push(take);
  const other =
    quality === "final" && latest("draft") && !isStale(latest("draft")) ? "draft" : "preview";
  change("view", {
    sources: [other, quality],
    compare: state.compare === "wipe" ? "wipe" : "side",
  });
  await poll();
}

export async function startExport(request, thenDownload = false) {
  const job = await call("export", request);
  if (thenDownload) downloadWhenDone.add(job);
  await poll();
}

async function deleteTake(take) {
  if (!confirm(`Delete ${takeName(take)}? This cannot be undone.`)) return;
  await call("delete_take", { take: take.id });
  state.project.takes = state.project.takes.filter(({ id }) => id !== take.id);
  change("view", {
    sources: state.sources.map((source) => (source === take.id ? "preview" : source)),
  });
}

function progress(job) {
  const bar = make("progress", { max: job.total });
  const left = make("span.quiet");
  bar.refresh = () => {
    const { done, secondsLeft, state: stage } = jobs.find(({ id }) => id === job.id) ?? job;
    bar.value = done;
    left.textContent = secondsLeft ? `${Math.ceil(secondsLeft)} s left` : stage;
  };
  return [bar, left, button("Cancel", () => call("cancel", { job: job.id }))];
}

function takeRow(take) {
  const job = jobs.find(({ id }) => id === take.id);
  const { shot, rig, quality, first, last } = take;
  const compare = () =>
    change("view", {
      sources: ["preview", take.id],
      compare: state.compare === "wipe" ? "wipe" : "side",
    });
  const name = make(
    "span.name",
    { onclick: compare, title: `Frames ${first} to ${last}. Click to compare.` },
    takeName(take),
  );
  if (isActive(job)) return make("div.item", {}, name, progress(job));
  const restore = () => edit((project) => (project.rig = structuredClone(rig)));
  const suffix = first === last ? ".png" : ".mp4";
  return make(
    "div.item",
    {},
    name,
    job && job.state !== "done" && make("span.quiet", {}, job.state),
    isStale(take) &&
      button("Restore", restore, {
        className: "stale",
        title: "The rig has changed since this take. Bring its rig back.",
      }),
    button("Download", () =>
      startExport({ shot, rig, quality, suffix, span: [first, last] }, true),
    ),
    button("✕", () => deleteTake(take), { ariaLabel: "Delete take" }),
  );
}

function exportRow(job) {
  const done =
    job.state === "done"
      ? button("Download", () => download(`/studio/download/${job.id}`))
      : make("span.quiet", {}, job.state);
  return make(
    "div.item",
    {},
    make("span.name", { title: job.output }, job.label),
    isActive(job) ? progress(job) : done,
  );
}

let drawn = "";

function draw() {
  if (!state.project) return;
  const { takes } = state.project;
  const outline = JSON.stringify([
    takes.map((take) => [take.id, isStale(take)]),
    jobs.map((job) => [job.id, job.state]),
  ]);
  if (drawn !== (drawn = outline)) {
    const exports = jobs.filter((job) => job.output).map(exportRow);
    byId("takes").replaceChildren(...exports.reverse(), ...takes.map(takeRow).reverse());
    emit("view");
  }
  byId("takes")
    .querySelectorAll("progress")
    .forEach((bar) => bar.refresh());
}

async function poll() {
  if (!state.shot) return;
  const [first, last] = span();
  const status = await call("status", { shot: state.project.shot, first, last });
  const total = last - first + 1;
  byId("analysis").textContent =
    status.analysed < total ? `Analysed ${status.analysed} of ${total} frames` : "";
  const before = jobs;
  jobs = status.jobs;
  for (const job of jobs) {
    const earlier = before.find(({ id }) => id === job.id);
    if (job.error && isActive(earlier)) tell(job.error, true);
    if (job.state === "done" && downloadWhenDone.delete(job.id))
      download(`/studio/download/${job.id}`);
    if (
      job.done !== earlier?.done &&
      state.sources.map(resolveSource).includes(job.id) &&
      byId("viewer").dataset.missing
    )
      refresh("sharp");
  }
  draw();
}

/** An edit must be seen, so it brings the live preview back if only takes are showing. */
function showEdits() {
  const shown = state.sources.slice(0, state.compare === "single" ? 1 : 2);
  const outdated = (source) =>
    state.project.takes.some((take) => take.id === resolveSource(source) && isStale(take));
  if (shown.every(outdated)) change("view", { sources: ["preview", state.sources[1]] });
}

export function startTakes() {
  byId("render-draft").onclick = () => render("draft");
  byId("render-final").onclick = () => render("final");
  on("edit", showEdits);
  on("edit view project", draw);
  const keepPolling = () =>
    poll()
      .catch(() => {})
      .then(() => setTimeout(keepPolling, POLL_EVERY));
  keepPolling();
}
