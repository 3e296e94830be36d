"""The `relight-studio` command."""

import argparse
import os
import socket
import threading
import webbrowser
from pathlib import Path

from relight.cli import add_model_options, run_reporting
from relight.errors import RelightError

LOOPBACK = ("127.0.0.1", "localhost", "::1")
FIRST_PORT = 7860


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("relight-studio", description="Open the Relight studio.")
    add = parser.add_argument
    add("path", nargs="?", metavar="FOOTAGE | PROJECT", help="default: the sample shot")
    add("--folder", type=Path, help="a folder whose footage and projects the studio may open")
    add_model_options(parser)
    add("--port", type=int, help=f"default: the first free one from {FIRST_PORT}")
    add("--host", default=LOOPBACK[0], help="any other address needs RELIGHT_PASSWORD to be set")
    add("--no-browser", action="store_true", help="do not open the page")
    return parser


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in range(FIRST_PORT, FIRST_PORT + 50) if port is None else [port]:
        try:
            listener = socket.create_server((host, candidate), family=family)
        except (OSError, OverflowError) as error:
            fault = error
            continue
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    raise RelightError(f"cannot listen on {host}, port {candidate}: {fault}")


def _serve(args: argparse.Namespace) -> None:
    password = os.environ.get("RELIGHT_PASSWORD")
    if args.host not in LOOPBACK and not password:
        raise RelightError(f"listening on {args.host} needs a password; set RELIGHT_PASSWORD")
    os.environ.update(GRADIO_ANALYTICS_ENABLED="False", HF_HUB_DISABLE_TELEMETRY="1")

    import uvicorn

    from .server import create_app
    from .studio import Studio

    studio = Studio(args.path, args.folder, args.model, args.prompt)
    app = create_app(studio, password)
    listener = _listen(args.host, args.port)
    host = f"[{args.host}]" if ":" in args.host else args.host
    address = f"http://{host}:{listener.getsockname()[1]}/"
    print(f"Relight studio: {address}", flush=True)
    if not args.no_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    try:
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])
    finally:
        studio.close()


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    return run_reporting(lambda: _serve(args))
