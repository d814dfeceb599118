"""Write docs/api.md from the docstrings of every public name: python docs/make_api.py"""

import inspect
import re
import textwrap
from pathlib import Path

import levelvote as lv

PAGE = Path(__file__).with_name("api.md")
LISTS = ("Parameters", "Returns", "Yields", "Attributes", "Raises", "See Also")


def markdown(docstring):
    """A numpydoc docstring, with its lists as bullets and its examples as code."""
    summary, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    blocks = [summary.strip()]
    for title, body in zip(sections[::2], map(str.strip, sections[1::2]), strict=True):
        if title == "Examples":
            blocks.append(f"```pycon\n{body}\n```")
        elif title in LISTS:
            blocks += [f"**{title}**", "\n".join(map(bullet, re.split(r"\n+(?=\S)", body)))]
        else:
            blocks += [f"**{title}**", body]
    return "\n\n".join(blocks)


def bullet(entry):
    head, _, text = entry.partition("\n")
    name, _, kind = head.partition(" : ")
    return f"- `{name}`" + f" ({kind})" * bool(kind) + f": {' '.join(text.split())}" * bool(text)


def signature(name, function):
    """The call, without the annotations: the docstring gives types and shapes."""
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    call = textwrap.fill(f"{name}{inspect.Signature(parameters)}", 96, subsequent_indent="    ")
    return f"```text\n{call}\n```"


def members(cls):
    """The public methods and properties that this package gives a class."""
    for name in dir(cls):
        member = getattr(cls, name)
        function = member.fget if isinstance(member, property) else member
        ours = (getattr(function, "__module__", None) or "").startswith("levelvote")
        if ours and inspect.isroutine(function) and function.__doc__ and not name.startswith("_"):
            yield name, member


def entry(path, thing, described):
    """The blocks for one public name. `described` maps the methods shown so far to their class."""
    name = path.rpartition(".")[2]
    if not thing.__doc__:
        raise ValueError(f"{path} is public but has no docstring.")
    yield f"### {path}"
    # Results and populations are handed to the user, who never constructs them.
    if not inspect.isclass(thing) or not (issubclass(thing, tuple) or name == "Population"):
        yield signature(name, thing)
    yield markdown(inspect.getdoc(thing))
    shared = []
    for member_name, member in members(thing) if inspect.isclass(thing) else ():
        if described.setdefault(member, path) != path:
            shared.append(link(f"{described[member]}.{member_name}", member_name))
            continue
        yield f"#### {path}.{member_name}"
        if not isinstance(member, property):
            yield signature(member_name, member)
        yield markdown(inspect.getdoc(member))
    if shared:
        yield f"Shared methods: {', '.join(shared)}."


def link(heading, text):
    return f"[`{text}`](#{heading.replace('.', '').lower()})"


def page():
    """The text of the whole page."""
    index, blocks, described = ["| Module | Names |", "|---|---|"], [], {}
    for module in (lv, *(getattr(lv, name) for name in lv._SUBMODULES)):
        prefix = f"{module.__name__}.".removeprefix("levelvote.")
        names = [name for name in module.__all__ if callable(getattr(module, name))]
        links = ", ".join(link(prefix + name, name) for name in names)
        index.append(f"| {link(module.__name__, module.__name__)} | {links} |")
        blocks += [f"## {module.__name__}", markdown(inspect.getdoc(module))]
        for name in names:
            blocks += entry(prefix + name, getattr(module, name), described)
    note = "`python docs/make_api.py` writes this page from the docstrings. Edit those, and run it."
    return "\n\n".join(["# API reference", note, "\n".join(index), *blocks]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
