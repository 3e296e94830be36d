import { call, connect } from "./api.js";
import { startCurves } from "./curves.js";
import { showDialog } from "./dialog.js";
import { byId, field, make, tell } from "./dom.js";
import { showExport } from "./export.js";
import { chooseFile, send } from "./files.js";
import { startFrustum } from "./frustum.js";
import { startFrustumOverlay } from "./frustum-overlay.js";
import { startInspector } from "./inspector.js";
import { startJobs } from "./jobs.js";
import { startLights } from "./lights.js";
import { startPictures } from "./pictures.js";
import { startPlayback } from "./playback.js";
import { showPresets } from "./presets.js";
import { openProject, save, startSaving } from "./saving.js";
import { showShortcuts, startShortcuts } from "./shortcuts.js";
import { showShotSettings } from "./shot-settings.js";
import { history, on, redo, state, undo } from "./state.js";
import { startTakes } from "./takes.js";
import { startTimeline } from "./timeline.js";
import { startTimelineRows } from "./timeline-rows.js";
import { startViewer } from "./viewer.js";
import { startViewerHandles } from "./viewer-handles.js";

function showOpen() {
  const actions = {
    "New project on this shot": () => openProject(state.project.shot.footage, true),
  };
  chooseFile("Open footage or a project", (path) => openProject(path), { actions, projects: true });
}

function showSaveAs() {
  const name = make("input", {
    value: state.shot?.name.replace(/\.\w+$/, "") ?? "",
    ariaLabel: "Project name",
  });
  const where = make(
    "p",
    {},
    `Saved in ${state.options.folder ?? state.options.projects}. Every later edit is saved there as you work.`,
  );
  showDialog("Save the project", [field("Name", name), where], { Save: () => save(name.value) });
}

function startBar() {
  const actions = {
    open: showOpen,
    save: showSaveAs,
    "shot-settings": showShotSettings,
    undo,
    redo,
    presets: showPresets,
    export: showExport,
    help: showShortcuts,
  };
  for (const [id, action] of Object.entries(actions)) byId(id).onclick = () => action();
  on("edit project", () => {
    byId("undo").disabled = !history.past.length;
    byId("redo").disabled = !history.future.length;
  });
  byId("studio").ondragover = (event) => event.preventDefault();
  byId("studio").ondrop = async (event) => {
    event.preventDefault();
    const [file] = event.dataTransfer.files;
    if (file) await openProject(await send(file));
  };
}

export async function start(server) {
  connect(server);
  window.addEventListener("unhandledrejection", (event) =>
    tell(event.reason?.message ?? String(event.reason), true),
  );
  state.options = await call("options");
  // Pictures come first, so that the server is at work while the rest of the page is redrawn.
  const parts = [
    startPictures,
    startBar,
    startViewer,
    startViewerHandles,
    startFrustum,
    startFrustumOverlay,
    startLights,
    startInspector,
    startTimeline,
    startTimelineRows,
    startCurves,
    startPlayback,
    startTakes,
    startJobs,
    startShortcuts,
    startSaving,
  ];
  const asked = new URLSearchParams(location.search).get("project");
  parts.forEach((startPart) => startPart());
  await openProject(asked).catch((error) => {
    tell(error.message, true);
    return asked && openProject(null);
  });
}
