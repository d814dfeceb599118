"""The pictures that a table names."""

from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")

_FORMATS = ("BMP", "GIF", "JPEG", "PNG", "TIFF", "WEBP")
_LARGEST = (900, 900)


def picture_bytes(path: Path) -> bytes:
    """A picture as a PNG of a screen's size. It is decoded first, so no other file gets out."""
    if not path.is_file():
        raise ValueError(f"There is no picture {path}.")
    try:
        with Image.open(path, formats=_FORMATS) as original:
            original.draft(None, _LARGEST)
            image = ImageOps.exif_transpose(original)
    except (OSError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} cannot be shown as a picture.") from error
    if image.mode[0] in "IF":  # a microscope's 16 or 32 bits, stretched to the 8 of a screen
        levels = np.nan_to_num(np.asarray(image, dtype=np.float64))
        levels = 255 * (levels - levels.min()) / (np.ptp(levels) or 1)
        image = Image.fromarray(levels.astype(np.uint8))
    image = image.convert("RGBA")
    image.thumbnail(_LARGEST)
    image.save(content := BytesIO(), "PNG", compress_level=1)
    return content.getvalue()
