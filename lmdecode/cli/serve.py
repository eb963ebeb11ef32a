"""`lmdecode serve`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lmdecode.cli.options import DECODING, MODEL, RUN, with_flags
from lmdecode.errors import needs_extra


@with_flags(MODEL, DECODING, RUN)
def serve_command(
    collection: Annotated[
        Path | None, Argument(help="NAME.collection, to work on in a browser. It is made if it is new.")
    ] = None,
    host: Annotated[
        str, Option(help="The address to listen on. Any but this machine's own needs --token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(help="0 takes a free one.", min=0, max=65_535)] = 8000,
    token: Annotated[
        str | None,
        Option(help="A secret that every request must carry.", envvar="LMDECODE_TOKEN", show_envvar=True),
    ] = None,
    wyoming: Annotated[
        str | None,
        Option(
            help="Also serve Home Assistant. It has no token, so it is for this machine alone "
            "unless you give a HOST.",
            metavar="[HOST:]PORT",
        ),
    ] = None,
    **options: Any,
) -> None:
    """Transcribe for other programs, and open a collection in the browser."""
    with needs_extra("serve", "`lmdecode serve`"):
        from lmdecode.server.running import Server
    from lmdecode.transcription.options import TranscribeOptions, checked

    given = checked(options, TranscribeOptions)
    with Server(collection, given, host=host, port=port, token=token, wyoming=wyoming) as server:
        print(server.announcement(), flush=True)
        server.run()
