"""Small PDFs of 300 by 200 points, and the words that a recogniser would find on them."""

import pikepdf
import pypdfium2
from pikepdf import Dictionary, Name
from PIL import Image, ImageDraw, ImageFont

from lmdecode.pages.pdf.searchable import Run, write_searchable

WIDTH, HEIGHT = 300, 200
SCAN = f"q {WIDTH} 0 0 {HEIGHT} 0 0 cm /Im Do Q "
STEP = 70
"""From one word to the next."""


def scanned(*lines):
    """An image of the page. Each line is a baseline's height and a text."""
    image = Image.new("L", (2 * WIDTH, 2 * HEIGHT), 255)
    for baseline, text in lines:
        for index, word in enumerate(text.split()):
            at = 2 * (20 + STEP * index), 2 * (HEIGHT - baseline)
            ImageDraw.Draw(image).text(at, word, 0, ImageFont.load_default(24), anchor="ls")
    return image


def typed(baseline, text, state=""):
    words = (
        f"1 0 0 1 {20 + STEP * index} {baseline} Tm ({word}) Tj" for index, word in enumerate(text.split())
    )
    return f"q BT /F 12 Tf {state} {' '.join(words)} ET Q "


def runs(*lines):
    found = []
    for baseline, text in lines:
        for index, word in enumerate(text.split()):
            for part, left, width in [(word, 20 + STEP * index, 55), (" ", 75 + STEP * index, 15)]:
                corner = left / WIDTH, 1 - (baseline - 3) / HEIGHT
                found.append(Run(part, corner, (width / WIDTH, 0), (0, -13 / HEIGHT)))
    return found


def made(image, *contents):
    """A page for each content. They share the image /Im, the font /F and the state /Clear."""
    pdf = pikepdf.new()
    picture = pdf.make_stream(
        image.tobytes(),
        Subtype=Name.Image,
        Width=image.width,
        Height=image.height,
        ColorSpace=Name.DeviceGray,
        BitsPerComponent=8,
    )
    font = pdf.make_indirect(Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica))
    states = Dictionary(Clear=Dictionary(ca=0))
    resources = pdf.make_indirect(Dictionary(XObject={"/Im": picture}, Font={"/F": font}, ExtGState=states))
    for content in contents:
        page = pdf.add_blank_page(page_size=(WIDTH, HEIGHT))
        page.Resources, page.Contents = resources, pdf.make_stream(content.encode())
    return pdf


def add_form(pdf, name, content, **entries):
    form = pdf.make_stream(content.encode(), Subtype=Name.Form, BBox=[-999, -999, 999, 999], **entries)
    pdf.pages[0].Resources.XObject[name] = form
    return form


def searchable(scan, *pages):
    write_searchable(scan, pages, target := scan.with_name(f"{scan.stem}+.pdf"))
    return target


def words(path, number=1):
    with pypdfium2.PdfDocument(path) as document:
        return sorted(document[number - 1].get_textpage().get_text_range().split())
