"""The images of a searchable PDF: their samples, their size on paper, their tags; and long TIFFs."""

import base64
import io
import struct
import subprocess
import sys

import cv2
import numpy as np
import pikepdf
import pytest
from pikepdf import Name
from PIL import Image, ImageCms, TiffImagePlugin

from lmdecode import InputError
from lmdecode.pages.geometry import corners
from lmdecode.pages.page import Line, Page
from lmdecode.pages.scans import open_scan, page_numbers
from tests.pages.pdf_making import SCAN, made, runs, scanned, searchable, words

NOISE = np.random.default_rng(0).integers(0, 1 << 16, (30, 50, 3), np.uint16)
COLOURS = Image.fromarray((NOISE >> 8).astype(np.uint8))
PRIVATE = b"Harbour Street"


def samples(path):
    with pikepdf.open(path) as pdf:
        return pdf.pages[0].Resources.XObject.image.read_bytes()


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *[(name, mode) for name in ("scan.png", "scan.tif") for mode in ("1", "L", "P", "RGB", "RGBA")],
        ("scan.webp", "RGB"),
        ("scan.jp2", "RGB"),
        ("scan.bmp", "1"),
    ],
)
def test_every_pixel_is_kept(tmp_path, name, mode):
    COLOURS.convert(mode).save(scan := tmp_path / name)
    assert np.array_equal(
        open_scan(searchable(scan), colour=True), open_scan(scan, colour=True).convert("RGB")
    )


@pytest.mark.parametrize("name", ["scan.png", "scan.tif"])
@pytest.mark.parametrize("deep", [NOISE, NOISE[..., 0]], ids=["colour", "grey"])
def test_all_sixteen_bits_are_kept(tmp_path, name, deep):
    cv2.imwrite(str(scan := tmp_path / name), deep[..., ::-1] if deep.ndim == 3 else deep)
    assert samples(searchable(scan)) == deep.astype(">u2").tobytes()


def test_inks_and_a_colour_profile_are_kept(tmp_path):
    COLOURS.convert("CMYK").save(scan := tmp_path / "inks.tif")
    assert samples(searchable(scan)) == COLOURS.convert("CMYK").tobytes()
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    COLOURS.save(scan := tmp_path / "scan.png", icc_profile=profile)
    with pikepdf.open(searchable(scan)) as pdf:
        assert pdf.pages[0].Resources.XObject.image.ColorSpace[1].read_bytes() == profile


@pytest.mark.parametrize("name", ["scan.jpg", "scan.png", "scan.tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_turned_image_is_shown_upright_and_unchanged(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    COLOURS.convert("L").save(scan := tmp_path / name, exif=exif)
    assert np.array_equal(open_scan(searchable(scan)), open_scan(scan))


@pytest.mark.parametrize(
    ("options", "paper"),
    [
        ({"dpi": (204, 98)}, [360, 288]),
        ({"dpi": (204, 98), "tiffinfo": {0x112: 6}}, [288, 360]),
        ({"dpi": (72, 72)}, [244.8, 94.08]),
        ({"dpi": (0, 0)}, [244.8, 94.08]),
    ],
)
def test_a_page_has_the_size_of_its_paper(tmp_path, options, paper):
    Image.new("1", (1020, 392)).save(scan := tmp_path / "fax.tif", compression="group3", **options)
    with pikepdf.open(searchable(scan)) as pdf:
        assert [float(edge) for edge in pdf.pages[0].mediabox] == [0, 0, *paper]


@pytest.mark.parametrize(("orientation", "height"), [(1, 40), (6, 10)])
def test_the_lines_of_a_fax_are_cut_in_their_true_shape(tmp_path, orientation, height):
    Image.new("1", (200, 200)).save(
        scan := tmp_path / "fax.tif", dpi=(200, 100), tiffinfo={0x112: orientation}
    )
    line = Line("one", None, corners((10, 10, 110, 30)), np.zeros((0, 2)))
    [cut] = Page(scan, [line], scan.name, None).cut_lines()
    assert cut.size == (100, height)


def photograph(kind="JPEG", **options):
    exif = Image.Exif()
    exif[0x8825] = {0x1C: PRIVATE}
    COLOURS.save(file := io.BytesIO(), kind, exif=exif, xmp=PRIVATE, comment=PRIVATE, **options)
    assert PRIVATE in file.getvalue()
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        photograph(),
        photograph(progressive=True) + PRIVATE,
        photograph("MPO", save_all=True, append_images=[COLOURS]),
    ],
    ids=["plain", "with a tail", "with a second image"],
)
def test_a_photograph_loses_its_tags_and_nothing_else(tmp_path, content):
    (scan := tmp_path / "scan.jpg").write_bytes(content)
    with pikepdf.open(searchable(scan)) as pdf:
        embedded = pdf.pages[0].Resources.XObject.image.read_raw_bytes()
    assert PRIVATE not in embedded and embedded.count(b"\xff\xd8") == 1
    assert np.array_equal(Image.open(io.BytesIO(embedded)), open_scan(scan, colour=True))


@pytest.mark.parametrize("kind", ["JPEG", "ASCII85", "JPEG2000"])
def test_the_images_of_a_pdf_lose_their_tags(tmp_path, kind):
    COLOURS.save(jp2 := io.BytesIO(), "JPEG2000")
    content, filters = {
        "JPEG": (photograph(), Name.DCTDecode),
        "ASCII85": (base64.a85encode(photograph()) + b"~>", [Name.ASCII85Decode, Name.DCTDecode]),
        "JPEG2000": (
            jp2.getvalue() + struct.pack(">I", 8 + len(PRIVATE)) + b"xml " + PRIVATE,
            Name.JPXDecode,
        ),
    }[kind]
    pdf = made(COLOURS, SCAN)
    image = pdf.pages[0].Resources.XObject.Im
    image.write(content, filter=filters)
    image.ColorSpace, image.Metadata = Name.DeviceRGB, pdf.make_stream(PRIVATE)
    pdf.save(scan := tmp_path / "scan.pdf")
    with pikepdf.open(result := searchable(scan)) as pdf:
        image = pdf.pages[0].Resources.XObject.Im
        assert "/Metadata" not in image and image.Filter in (Name.DCTDecode, Name.JPXDecode)
        assert PRIVATE not in image.read_raw_bytes()
    assert np.array_equal(open_scan(result, colour=True), open_scan(scan, colour=True))


@pytest.mark.skipif(sys.platform == "win32", reason="no limit on the size of files")
def test_a_full_disk_is_an_error_that_leaves_the_old_file(tmp_path):
    scanned((100, "harbour office")).save(tmp_path / "scan.pdf")
    scanned((100, "harbour office")).save(tmp_path / "scan.png")
    (tmp_path / "out.pdf").write_text("old")
    program = """if True:
        import resource, sys
        from pathlib import Path
        from lmdecode.pages.pdf.searchable import Run, write_searchable
        folder, pages = Path(sys.argv[1]), [(1, [Run("a", (0, 1), (1, 0), (0, -1))])]
        for limit in (100, 3000):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
            for name in ("scan.pdf", "scan.png"):
                try:
                    write_searchable(folder / name, pages, folder / "out.pdf")
                except OSError as error:
                    print(error)
    """
    run = subprocess.run(
        [sys.executable, "-c", program, tmp_path], capture_output=True, text=True, check=True
    )
    assert run.stdout.count(f"cannot write its searchable PDF in {tmp_path}: File too large") == 4
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.pdf", "scan.pdf", "scan.png"]
    assert (tmp_path / "out.pdf").read_text() == "old"


def long_tiff(path, count, order="<", last=0):
    """Page n is n % 8 + 1 pixels wide, and the second is a thumbnail."""
    data = bytearray((b"II*\0" if order == "<" else b"MM\0*") + struct.pack(order + "I", 72) + b"\xff" * 64)
    for number in range(1, count + 1):
        tags = {254: number == 2, 256: number % 8 + 1, 257: 8, 258: 8, 262: 1, 273: 8, 278: 8, 279: 64}
        data += struct.pack(order + "H", len(tags))
        data += b"".join(struct.pack(order + "HHII", tag, 4, 1, value) for tag, value in tags.items())
        data += struct.pack(order + "I", len(data) + 4 if number < count else last)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("order", "<>")
def test_a_page_of_a_tiff_is_reached_without_parsing_the_others(tmp_path, monkeypatch, order):
    scan = long_tiff(tmp_path / "long.tif", 500, order, last=72)
    parsed, load = [], TiffImagePlugin.ImageFileDirectory_v2.load
    monkeypatch.setattr(TiffImagePlugin.ImageFileDirectory_v2, "load", lambda *a: parsed.append(load(*a)))
    assert page_numbers(scan) == [1, *range(3, 501)]
    assert open_scan(scan, 499).width == 4
    assert len(parsed) < 10
    with pytest.raises(InputError, match="has 500 pages, so no page 501"):
        open_scan(scan, 501)


@pytest.mark.parametrize("options", [{"compression": "tiff_lzw"}, {"big_tiff": True}])
def test_a_tiff_becomes_a_whole_pdf_whichever_pages_were_read(tmp_path, options):
    pages = [COLOURS.rotate(turn) for turn in (0, 10, 20)]
    pages[0].save(scan := tmp_path / "scan.tif", save_all=True, append_images=pages[1:], **options)
    result = searchable(scan, (3, runs((100, "third"))))
    assert [words(result, number) for number in (1, 2, 3)] == [[], [], ["third"]]
    for number, page in enumerate(pages, 1):
        assert np.array_equal(open_scan(result, number, colour=True), page)


def test_a_tiff_that_is_too_long_or_cut_off_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"long\.tif: .* limit of 50,000"):
        page_numbers(long_tiff(tmp_path / "long.tif", 50_001))
    with pytest.raises(InputError, match=r"cut\.tif: a damaged image \(cut off at page 4"):
        page_numbers(long_tiff(tmp_path / "cut.tif", 3, last=10**6))
