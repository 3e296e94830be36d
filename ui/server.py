"""The web application: a Gradio page, and plain routes for what is too heavy to send as JSON."""

import json
import shutil
import tempfile
import uuid
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import gradio
from fastapi import BackgroundTasks, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError

from relight.files import replacing
from relight.footage.sound import write_listening_copy
from relight.rig.reading import describe_fault

from .commands import COMMANDS
from .faults import in_plain_words
from .guard import Guard
from .library import LISTED, safe_name
from .pictures import PictureRequest
from .project import SUFFIX
from .studio import Studio

STATIC = Path(str(files("relight_ui") / "static"))
PLOTLY = Path(str(files("plotly") / "package_data" / "plotly.min.js"))
STYLES = ("base", "viewer", "panels", "timeline", "dialogs")


def _answered(work: Callable[[], Any]) -> dict[str, Any]:
    try:
        return {"result": work()}
    except ValidationError as error:
        return {"error": describe_fault(error)}
    except Exception as error:
        return {"error": str(in_plain_words(error))}


def _page(studio: Studio) -> gradio.Blocks:
    def command(call: dict[str, Any]) -> dict[str, Any]:
        return _answered(lambda: COMMANDS[call["name"]](studio, **call["arguments"]))

    with gradio.Blocks(title="Relight", analytics_enabled=False, fill_width=True) as page:
        gradio.HTML(
            html_template=(STATIC / "workspace.html").read_text(encoding="utf-8"),
            js_on_load=(STATIC / "boot.js").read_text(encoding="utf-8"),
            server_functions=[command],
            apply_default_css=False,
        )
    return page


def create_app(studio: Studio, password: str | None) -> Guard:
    app = FastAPI(openapi_url=None)
    app.mount("/studio/static", StaticFiles(directory=STATIC))

    @app.get("/studio/plotly.js")
    def plotly() -> Response:
        return FileResponse(PLOTLY, media_type="text/javascript")

    @app.post("/studio/picture")
    async def picture(request: Request) -> Response:
        body = await request.body()
        reply = await run_in_threadpool(
            _answered, lambda: studio.picture(PictureRequest.model_validate_json(body))
        )
        return Response(json.dumps(reply), media_type="application/json")

    @app.put("/studio/upload")
    async def upload(name: str, request: Request) -> dict[str, Any]:
        path = studio.library.uploads / uuid.uuid4().hex[:8] / safe_name(name)
        if path.suffix.lower() not in set(LISTED) - {SUFFIX}:
            return {"error": f"{name}: not a kind of footage that the studio opens"}
        try:
            path.parent.mkdir(parents=True)
            with replacing(path) as partial, partial.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
        except OSError as error:
            return {"error": str(in_plain_words(error))}
        return {"result": str(path)}

    @app.get("/studio/sound")
    def sound(footage: str, afterwards: BackgroundTasks) -> Response:
        copy = _scratch(afterwards) / "sound.m4a"
        reply = _answered(lambda: write_listening_copy(studio.library.checked(footage), copy))
        return (
            Response(reply["error"], 404, media_type="text/plain")
            if "error" in reply
            else FileResponse(copy)
        )

    @app.get("/studio/download/{job}")
    def download(job: str, afterwards: BackgroundTasks) -> Response:
        found = studio.jobs.all.get(job)
        if not found or found.state != "done" or not found.output or not found.output.is_dir():
            raise HTTPException(404)
        made = list(found.output.iterdir())
        if len(made) > 1:
            archive = shutil.make_archive(
                str(_scratch(afterwards) / found.output.name), "zip", found.output
            )
            made = [Path(archive)]
        return FileResponse(made[0], filename=made[0].name)

    gradio.mount_gradio_app(
        app,
        _page(studio),
        "/",
        server_name="127.0.0.1",
        theme=gradio.themes.Base(font=["system-ui"], font_mono=["monospace"]),
        head="".join(
            f'<link rel="stylesheet" href="/studio/static/{name}.css">' for name in STYLES
        ),
        footer_links=[],
        ssr_mode=False,
        run_history=False,
        enable_monitoring=False,
    )
    return Guard(app, password)


def _scratch(afterwards: BackgroundTasks) -> Path:
    """A folder that lasts until the response has been sent."""
    folder = tempfile.mkdtemp(prefix="relight-")
    afterwards.add_task(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
