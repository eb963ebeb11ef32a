"""Made-up receipts and part numbers, drawn as a worn till would print them."""

import random
import string

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

GOODS = (
    *("milk", "bread", "coffee", "tea", "rice", "sugar", "chicken", "cheese", "apples", "tissue"),
    *("battery", "cable", "paper", "tape", "pencil", "glue", "soap", "water", "juice", "noodles"),
    *("butter", "eggs", "salt", "flour", "hammer", "screws", "paint", "brush", "bulb", "candle"),
)
FIELDS = ("Total", "Subtotal", "Cash", "Change", "Rounding", "Discount", "Tax 6%", "Total incl. VAT")
PHRASES = ("Thank you, please come again", "Goods sold are not returnable", "Tax invoice", "Qty Price Amount")


def code(chooser: random.Random) -> str:
    def some(characters: str, fewest: int, most: int) -> str:
        return "".join(chooser.choices(characters, k=chooser.randint(fewest, most)))

    letters, digits = string.ascii_uppercase, string.digits
    return chooser.choice(
        [
            some(letters, 1, 3) + some(digits, 3, 8),
            f"{some(letters, 2, 3)}-{some(digits, 2, 5)}-{some(letters + digits, 2, 4)}",
            f"{some(digits, 5, 7)}-{some(letters, 1, 1)}",
            some(digits, 1, 2) + some(letters + digits, 5, 9),
            some(digits, 1, 1) + some("abcdef" + digits, 6, 9),
            some(digits, 12, 13),
        ]
    )


def receipt(chooser: random.Random) -> list[str]:
    def number(most: int) -> int:
        return chooser.randint(1, most)

    def price() -> str:
        return f"{number(chooser.choice([900, 9000, 30000])) / 100:.2f}"

    lines = [
        f"Invoice No: {code(chooser)}",
        f"Tel: 0{number(9)}-{number(9999):04} {number(9999):04}",
        f"{number(28):02}/{number(12):02}/20{number(25):02} {number(23):02}:{number(59):02}",
        *chooser.sample(PHRASES, 2),
    ]
    for goods in chooser.sample(GOODS, 4):
        size = f"{number(50) * 10}{chooser.choice(['g', 'ml', 'mm', 'pcs'])}"
        lines += [
            f"{goods.title()} {size}",
            chooser.choice([code(chooser), f"{number(9)} x {price()}", price()]),
        ]
    lines += [f"{field}: {price()}" for field in chooser.sample(FIELDS, 3)]
    return [line.upper() for line in lines] if chooser.random() < 0.6 else lines


def drawn(text: str, chooser: random.Random, worn: bool) -> Image.Image:
    font = ImageFont.load_default(32)
    image = Image.new("L", (int(font.getlength(text)) + 24, 48), 255)
    ImageDraw.Draw(image).text((12, 4), text, 0, font)
    if not worn:
        return image
    scale = chooser.uniform(0.3, 0.5)
    small = image.filter(ImageFilter.GaussianBlur(1)).resize((round(image.width * scale), round(48 * scale)))
    noise = np.random.default_rng(chooser.getrandbits(32)).normal(0, 14, (small.height, small.width))
    return Image.fromarray((70 + 0.6 * np.asarray(small) + noise).clip(0, 255).astype(np.uint8))
