"""Loading an image or a page, and cutting it into lines."""

from typing import Any

from lmdecode.errors import InputError
from lmdecode.inputs.records import Cutting, Excerpt, Item
from lmdecode.media.pages import LINE_MARK, Page, is_page_file, read_page


def split_pages(item: Item) -> list[Item]:
    """The item as it is, or one for each page of its file."""
    return [item]


def cut_image(item: Item, cutting: Cutting) -> tuple[Page | None, list[Excerpt]]:
    """A page with an excerpt for each of its lines, or the one line that an image shows."""
    from lmdecode.media.images import open_image, read_line  # the base install has no Pillow

    def excerpt(key: str, image: Any, text: str | None, source: Any = None) -> Excerpt:
        prepare = cutting.prepare_line
        signal = prepare(image) if prepare else read_line(source or image, cutting.resolution)
        return Excerpt(key, signal, image.width / signal.shape[-1], text=text)

    if item.path is None:
        return None, [excerpt(item.id, item.source, item.text)]
    if not is_page_file(item.path):
        return None, [excerpt(item.id, open_image(item.path), item.text, item.path)]
    page, excerpts = read_page(item.path), []
    wanted = item.extra.get("line")
    for index, (line, image) in enumerate(zip(page.lines, page.cut_lines(), strict=True)):
        if wanted and line.id != wanted:
            continue
        key, text = (item.id, item.text) if wanted else (item.id + LINE_MARK + line.id, line.text)
        try:
            excerpts.append(excerpt(key, image, text) if page.cuts[index] else Excerpt(key, None, text=text))
        except InputError as error:
            raise InputError(f"{item.path}: line {line.id}: {error}") from error
    if wanted and not excerpts:
        raise InputError(f"{item.path}: has no line with the id {wanted!r}")
    return None if wanted else page, excerpts
