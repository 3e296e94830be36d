// Opening projects, and saving them as they change.
import { call } from "./api.js";
import { byId, fileName, put, tell } from "./dom.js";
import { relink } from "./files.js";
import { change, emit, history, on, state } from "./state.js";

const SAVE_EVERY = 700;
let revision = null;
let saved = "";
let saving = Promise.resolve();
let described = "";

const isSaved = () => !state.project || JSON.stringify(state.project) === saved;

function remember(reply) {
  [state.path, revision] = [reply.path, reply.revision];
  window.history.replaceState(null, "", `?project=${encodeURIComponent(reply.path)}`);
  byId("project-name").textContent = fileName(reply.path);
  byId("project-name").title = reply.path;
}

export async function openProject(path, fresh = false) {
  await save();
  const reply = await call("open", { path, fresh });
  remember(reply);
  saved = JSON.stringify(reply.project);
  described = "";
  Object.assign(history, { past: [], future: [], gesture: null });
  const blank = {
    shot: null,
    values: null,
    scene: null,
    playing: false,
    sources: ["preview", "plate"],
    compare: "single",
  };
  const selected = Math.min(0, reply.project.rig.lights.length - 1);
  change("project", { ...blank, project: reply.project, frame: reply.project.first, selected });
  await describeShot();
}

async function describeShot() {
  const settings = JSON.stringify(state.project.shot);
  if (settings === described) return;
  described = settings;
  try {
    const shot = await call("describe", { shot: state.project.shot });
    if (settings !== described) return;
    change("shot", { shot, scene: null, frame: Math.min(state.frame, shot.times.length - 1) });
    emit("frame");
  } catch (error) {
    change("project", { shot: null, scene: null });
    relink(error.message);
  }
}

/** Save now; with `name`, as a new file. Saves wait their turn, so each knows the last revision. */
export function save(name = null) {
  saving = saving
    .catch(() => {})
    .then(async () => {
      if (name === null && isSaved()) return;
      const text = JSON.stringify(state.project);
      const reply = await call("save", {
        project: JSON.parse(text),
        path: state.path,
        revision,
        name,
      });
      if (name === null && reply.path !== state.path) {
        tell(
          `This project was changed in another tab, so your version is now ${fileName(reply.path)}.`,
        );
      }
      remember(reply);
      saved = text;
    });
  return saving;
}

export function startSaving() {
  const showSaved = () => (byId("saved").textContent = isSaved() ? "Saved" : "Saving…");
  const autosave = async () => {
    await save().catch((error) => tell(`Not saved: ${error.message}`, true));
    showSaved();
    setTimeout(autosave, SAVE_EVERY);
  };
  autosave();
  on("edit", describeShot);
  on("edit", () => put(byId("saved"), "textContent", "Saving…"));
  window.addEventListener("pointerup", () => setTimeout(() => save().catch(() => {})));
}
