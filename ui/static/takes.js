// The list of takes and exports: rendering a take, and what can be done with each afterwards.
import { call } from "./api.js";
import { button, byId, download, make } from "./dom.js";
import { isActive, jobOf, jobs, poll, progress, startExport } from "./jobs.js";
import { compare, isStale, latest, shownSources, takeName } from "./sources.js";
import { change, edit, emit, on, span, state } from "./state.js";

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
  compare(other, quality);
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

function takeRow(take) {
  const job = jobOf(take.id);
  const { shot, rig, quality, first, last } = take;
  const name = make(
    "span.name",
    {
      onclick: () => compare("preview", take.id),
      title: `Frames ${first} to ${last}. Click to compare.`,
    },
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

/** An edit must be seen, so it brings the live preview back if only takes are showing. */
function showEdits() {
  const outdated = (id) => state.project.takes.some((take) => take.id === id && isStale(take));
  if (shownSources().every(outdated)) change("view", { sources: ["preview", state.sources[1]] });
}

export function startTakes() {
  byId("render-draft").onclick = () => render("draft");
  byId("render-final").onclick = () => render("final");
  on("edit", showEdits);
  on("edit view project jobs", draw);
}
