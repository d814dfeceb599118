"""Keeping a spreadsheet from running a user's text as a formula, by an apostrophe before it."""

import re

FORMULA = r"^(\s*[-+=@]|[\t\r])"
# Numbers, with any of Unicode's spaces between their thousands.
HARMLESS = (
    r"(?i)^[\t ]*[-+]?([\d., "
    "\xa0\u1680\u2000-\u200a\u202f\u205f\u3000"
    r"]*(e[-+]?\d+)?%?|inf|infinity|nan)$"
)


def guarded(text: str) -> str:
    """A cell that stays text."""
    return f"'{text}" if re.match(FORMULA, text) and not re.fullmatch(HARMLESS, text) else text


def unguarded(text: str) -> str:
    """A cell without the apostrophe that kept it from being a formula."""
    return text[1:] if text.startswith("'") and re.match(FORMULA, text[1:]) else text
