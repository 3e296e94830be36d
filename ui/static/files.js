// Choosing files in the studio's folders, or sending one from this computer.
import { call, upload } from "./api.js";
import { showDialog } from "./dialog.js";
import { button, fileName, make, pickLocalFile, tell } from "./dom.js";
import { edit, state } from "./state.js";

const NOTES = { folder: "/", sequence: "  (sequence)", project: "  (project)", file: "" };
let lastFolder = null;

export async function send(file) {
  tell(`Copying ${file.name} into the studio…`);
  return upload(file);
}

export function chooseFile(title, use, { note, actions, projects = false } = {}) {
  const [list, where] = [make("div.files"), make("p")];
  const sendOne = async () => use(await send(await pickLocalFile("")));
  const attempt = showDialog(title, [note && make("p", {}, note), where, list], {
    ...actions,
    "Upload a file…": sendOne,
  });

  async function enter(folder) {
    lastFolder = null;
    const { parent, entries } = await call("listing", { folder });
    if (folder === null && state.options.folder && !list.children.length)
      return enter(state.options.folder);
    lastFolder = folder;
    where.textContent =
      folder ?? "To open large footage where it lies, launch the studio with --folder.";
    const rows = entries
      .filter(({ kind }) => projects || kind !== "project")
      .map(({ kind, name, path }) =>
        button(
          name + NOTES[kind],
          kind === "folder" ? () => enter(path) : attempt(() => use(path)),
        ),
      );
    list.replaceChildren(...(folder ? [button("‹ Back", () => enter(parent))] : []), ...rows);
  }
  enter(lastFolder);
}

/** Use these settings for the shot, if they open. */
export async function changeShot(settings) {
  const shot = { ...state.project.shot, ...settings };
  await call("describe", { shot });
  edit((project) => (project.shot = shot));
}

export function relink(reason) {
  const extras = { depth: null, normals: null, moge: null, view: null };
  const hasExtras = Object.keys(extras).some((name) => state.project.shot[name]);
  const actions = hasExtras ? { "Drop passes and view": () => changeShot(extras) } : {};
  const title = `Relink ${fileName(state.project.shot.footage)}`;
  chooseFile(title, (footage) => changeShot({ footage }), { note: reason, actions });
}
