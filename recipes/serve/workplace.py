"""How long each page of the workplace takes in a collection of 10,000 pages."""

import argparse
import http.client
import statistics
import time
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import lmdecode
from lmdecode.collection.search.index import update_index
from lmdecode.collection.store import Collection
from recipes.serve.serving import serving

REPEATS = 3


def multiply(path: Path, pages: int) -> int:
    """Copy the rows of the real pages, each copy as a file of its own. Returns the number of lines."""
    with Collection(path) as collection, collection.transaction():
        real = []
        for page in collection.rows("SELECT * FROM documents"):
            lines = collection.rows("SELECT * FROM segments WHERE document = ?", page["id"])
            query = "SELECT * FROM emissions WHERE segment = ?"
            real.append(
                (dict(page), [(dict(line), dict(*collection.rows(query, line["id"]))) for line in lines])
            )
        for number, (page, lines) in enumerate(islice(cycle(real), pages - len(real))):
            key = collection.insert("documents", page | {"id": None, "name": f"copy {number}"})
            for line, emissions in lines:
                segment = collection.insert("segments", line | {"id": None, "document": key})
                collection.insert("emissions", emissions | {"segment": segment})
        update_index(collection, collection.recognizer)
        return collection.rows("SELECT count(*) FROM segments")[0][0]


def seconds_for(url: str, path: str) -> float:
    with closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:
        start = time.perf_counter()
        connection.request("GET", path)
        reply = connection.getresponse()
        # A download is timed until it begins.
        content = reply.read(1 if path.startswith("/export") else None)
        assert reply.status == 200, content
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pages", type=int, default=10_000)
    arguments = parser.parse_args()
    middle = arguments.pages // 2
    paths = {
        "The first page": "/",
        "Finding by name": "/?name=99",
        "A document": f"/documents/{middle}",
        "Its scan": f"/documents/{middle}/picture",
        "Its editor": f"/documents/{middle}/proofread",
        "A search": "/search?q=cycliste",
        "The start of exporting all": "/export?format=text",
    }
    with TemporaryDirectory() as folder:
        path = Path(folder, "large.collection")
        lmdecode.transcribe(arguments.data / "pages" / "alto", model="handwriting", output=path)
        print(f"{arguments.pages:,} pages, {multiply(path, arguments.pages):,} lines", flush=True)
        with serving(path) as server:
            print("| Request | First time, s | Then, s |\n|---|--:|--:|")
            for name, address in paths.items():
                first, *later = (seconds_for(server.url, address) for _ in range(1 + REPEATS))
                print(f"| {name} | {first:.2f} | {statistics.median(later):.2f} |", flush=True)


if __name__ == "__main__":
    main()
