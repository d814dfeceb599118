"""docs/api.md is what the docstrings give."""

import re

from docs import make_api


def test_the_page_is_current():
    current = make_api.PAGE.read_text(encoding="utf-8") == make_api.page()
    assert current, "A docstring or signature has changed. Run: python docs/make_api.py"


def test_every_link_has_its_heading():
    page = make_api.page()
    headings = re.findall(r"^#+ (.*)", page, flags=re.MULTILINE)
    targets = set(re.findall(r"\]\(#(.*?)\)", page))
    assert "metricscoverage" in targets
    assert targets <= {heading.replace(".", "").lower() for heading in headings}
