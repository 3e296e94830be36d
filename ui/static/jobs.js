// The server's background work: starting an export, and following every job's progress.
import { call } from "./api.js";
import { button, byId, download, make, tell } from "./dom.js";
import { refresh } from "./pictures.js";
import { resolveSource } from "./sources.js";
import { emit, span, state } from "./state.js";

const POLL_EVERY = 500;
const downloadWhenDone = new Set();
export let jobs = [];

export const jobOf = (id) => jobs.find((job) => job.id === id);
export const isActive = (job) => job?.state === "running" || job?.state === "waiting";

export async function startExport(request, thenDownload = false) {
  const job = await call("export", { request });
  if (thenDownload) downloadWhenDone.add(job);
  await poll();
}

export function progress(job) {
  const bar = make("progress", { max: job.total });
  const left = make("span.quiet");
  bar.refresh = () => {
    const { done, secondsLeft, state: stage } = jobOf(job.id) ?? job;
    bar.value = done;
    left.textContent = secondsLeft ? `${Math.ceil(secondsLeft)} s left` : stage;
  };
  return [bar, left, button("Cancel", () => call("cancel", { job: job.id }))];
}

export async function poll() {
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
  emit("jobs");
}

export function startJobs() {
  poll()
    .catch(() => {})
    .then(() => setTimeout(startJobs, POLL_EVERY));
}
