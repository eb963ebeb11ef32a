import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from lmdecode import InputError
from lmdecode.pages import images
from lmdecode.pages.images import read_line
from tests.training.toys import draw

LINE = draw("The quick brown fox jumps", 48)


def turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    LINE.rotate(90, expand=True).save(path, exif=exif)


def strokes(shade):
    return Image.merge("LA", [Image.new("L", LINE.size, shade), ImageOps.invert(LINE)])


def deep(scale, dtype):
    return Image.fromarray(np.asarray(LINE).astype(dtype) * dtype(scale))


def shadowed(path):
    Image.fromarray((np.asarray(LINE) * np.linspace(0.5, 1, LINE.width)).astype(np.uint8)).save(path)


VARIANTS = {
    "plain.jpg": LINE.save,
    "plain.tiff": LINE.save,
    "plain.webp": LINE.save,
    "misnamed.png": lambda path: LINE.save(path, "JPEG"),
    "blue-on-cream.png": ImageOps.colorize(LINE, "blue", "wheat").save,
    "pencil.png": ImageOps.colorize(LINE, "darkgray", "white").save,
    "palette.png": LINE.convert("P").save,
    "cmyk.jpg": LINE.convert("CMYK").save,
    "bilevel.tiff": LINE.convert("1", dither=Image.Dither.NONE).save,
    "16-bit.png": deep(257, np.uint16).save,
    "12-bit.tiff": deep(16, np.uint16).save,
    "float.tiff": deep(1 / 255, np.float32).save,
    "transparent.png": strokes(0).save,
    "transparent.webp": strokes(0).convert("RGBA").save,
    "white-on-transparent.png": strokes(255).save,
    "negative.png": ImageOps.invert(LINE).save,
    "turned.jpg": turned,
    "turned.png": turned,
    "turned.tiff": turned,
    "shadowed.png": shadowed,
    "half.png": LINE.reduce(2).save,
    "huge.png": lambda path: LINE.resize((18 * LINE.width, 18 * LINE.height)).save(path, compress_level=1),
    "margins.png": ImageOps.expand(LINE, (0, 150, 0, 80), 255).save,
}


@pytest.mark.parametrize("name", VARIANTS)
def test_every_form_of_a_line_reads_alike(tmp_path, name):
    VARIANTS[name](tmp_path / name)
    expected, found = read_line(LINE, 32), read_line(tmp_path / name, 32)
    assert (found.dtype, len(found)) == (np.float32, 32)
    assert found.shape[1] == pytest.approx(expected.shape[1], rel=0.1)
    found = np.asarray(Image.fromarray(found).resize(expected.shape[::-1]))
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.85
    assert found.mean() == pytest.approx(expected.mean(), rel=0.25)


@pytest.mark.parametrize("size", [(1, 1), (300, 40), (1, 900), (900, 1)])
@pytest.mark.parametrize("shade", [0, 255])
def test_a_blank_image_gives_a_finite_line(size, shade):
    line = read_line(Image.new("L", size, shade), 32)
    assert np.isfinite(line).all()
    assert line.shape[1] >= 1
    assert not line.any()


def test_whole_pages_are_refused(data):
    pages = sorted((data / "pages").rglob("*.jpg"))
    assert len(pages) == 5
    for page in pages:
        with pytest.raises(InputError, match=r"whole page.*--format alto"):
            read_line(page, 42)


def test_loose_crops_of_real_lines_are_not_taken_for_pages(data, tmp_path):
    from lmdecode.pages.page import read_page

    for path in sorted((data / "pages").rglob("*.xml")):
        page = read_page(path)
        image = images.open_image(page.find_image())
        for line in page.lines[::3]:
            corners = line.polygon * image.width / page.size[0]
            crop = image.crop([*corners.min(axis=0), *corners.max(axis=0)])
            crop.resize((200 * crop.width // crop.height, 200)).save(tmp_path / "line.bmp")
            assert len(read_line(tmp_path / "line.bmp", 42)) == 42


def test_damaged_and_oversized_files_are_named(tmp_path, monkeypatch):
    LINE.save(path := tmp_path / "line.png")
    (tmp_path / "cut.png").write_bytes(path.read_bytes()[:500])
    (tmp_path / "empty.png").touch()
    Image.new("L", (2002, 2)).save(tmp_path / "thread.png")
    cases = {"cut": "truncated", "empty": "not an image", "gone": "No such file", "thread": "not the shape"}
    for name, message in cases.items():
        with pytest.raises(InputError, match=rf"{name}\.png: .*{message}"):
            read_line(tmp_path / f"{name}.png", 32)
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(InputError, match="scale it down"):
        read_line(path, 32)


@pytest.mark.parametrize("shades", [(255,), (0,), (255, 0), (215,)])
@pytest.mark.parametrize("logo", ["red", "black", "white"])
def test_all_writing_on_a_transparent_ground_shows_beside_a_logo(shades, logo):
    banner = Image.new("RGBA", (LINE.width + 200, 200))
    for row, shade in enumerate(shades):
        banner.paste(strokes(shade).convert("RGBA"), (0, 60 * row))
    ImageDraw.Draw(banner).rectangle((LINE.width + 20, 20, LINE.width + 180, 180), logo)
    seen = images.as_seen(banner)
    for row in range(len(shades)):
        assert np.ptp(np.asarray(seen.crop((0, 60 * row, LINE.width, 60 * row + LINE.height)))) > 100


def test_a_white_label_with_transparent_margins_lies_on_white():
    sheet = Image.new("RGBA", (LINE.width + 200, 200))
    sheet.paste(LINE.convert("RGBA"), (100, 70))
    assert images.as_seen(sheet).getpixel((0, 0)) == 255
