"""The files of the front end, which need no build step."""

from pathlib import Path

MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}

SOURCES = {
    path.name: path.read_text(encoding="utf-8")
    for path in Path(__file__).with_name("static").iterdir()
    if path.suffix in MEDIA_TYPES
}
