"""How image files are named. This stands apart from their reader, because the base install has no Pillow."""

IMAGE_SUFFIXES = {
    ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".gif", ".pbm", ".pgm", ".ppm", ".jp2",
}  # fmt: skip
