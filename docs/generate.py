"""Make the parts of the manual that come from the code and the README.

`python docs/generate.py` copies the pages to `build/manual`, from which Zensical builds the site.
On the way, `<!-- commands -->` becomes each command's options, and `<!-- api PACKAGE -->` the
signature and docstring of each of that package's public names.
"""

import argparse
import html
import os
import re
import shutil
import sys
from importlib import import_module
from pathlib import Path

import griffe

from evomed import catalogue

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
PAGES = ROOT / "build/manual"
LINK = re.compile(r"\[([^]]+)\]\((?!http|#)([^)#]+)(#[^)]*)?\)")


def main():
    shutil.rmtree(PAGES, ignore_errors=True)
    shutil.copytree(DOCS, PAGES, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    _write_page(ROOT / "README.md", DOCS / "index.md")
    for page in DOCS.rglob("*.md"):
        _write_page(page, page)


def _write_page(source, place):
    text = LINK.sub(lambda link: _link(link, source, place), source.read_text("utf-8"))
    text = re.sub("<!-- commands -->", lambda _: "\n\n".join(_commands()), text)
    text = re.sub(r"<!-- api (\S+) -->", lambda mark: "\n\n".join(_api(mark[1])), text)
    (PAGES / place.relative_to(DOCS)).write_text(text, "utf-8")


def _link(link, source, place):
    """The site holds no source files, so a link to one becomes its path."""
    text, target = link[1], (source.parent / link[2]).resolve()
    if not target.exists():
        sys.exit(f"{source} links to {link[2]}, which does not exist")
    if target.is_relative_to(DOCS):
        return f"[{text}]({Path(os.path.relpath(target, place.parent)).as_posix()}{link[3] or ''})"
    path = target.relative_to(ROOT).as_posix()
    return f"`{path}`" if path.endswith(text.strip("`/")) else f"{text} (`{path}`)"


def _commands():
    for name, entry in catalogue().commands.items():
        if entry.package == "evomed":
            command = entry.load()
            parser = argparse.ArgumentParser(f"evomed {name}", add_help=False)
            command.add_arguments(parser)
            yield f"## evomed {name}\n\n{command.summary[0].upper()}{command.summary[1:]}."
            yield f"```text\n{parser.format_usage()}```"
            if rows := [_row(parser, action) for action in parser._actions]:
                yield "\n".join(["| Argument | Meaning |", "| --- | --- |", *rows])


def _row(parser, action):
    formatter = parser._get_formatter()
    meaning = html.escape(formatter._expand_help(action) if action.help else "")
    invocation = re.sub(", ?", ", ", formatter._format_action_invocation(action))
    if isinstance(action, argparse._AppendAction):
        meaning += " (repeatable)"
    return f"| `{invocation}` | {meaning} |"


def _api(package):
    module = import_module(package)
    for name in sorted(module.__all__, key=str.lower):
        value = getattr(module, name)
        if callable(value) and not value.__doc__:
            sys.exit(f"{package}.{name} has no docstring")
        # The packages load lazily, so mkdocstrings is shown where each name is defined.
        home = value.__module__ if getattr(value, "__name__", None) == name else package
        # An estimator inherits what users call; a plugin inherits only its workings.
        inherited = package == "evomed_learn"
        yield f"::: {home}.{name}\n    options: {{ inherited_members: {inherited} }}"


class OneNameAnEntry(griffe.Extension):
    """Split a docstring's entry `a, b : type`, or `b` would be shown with the default of `a`."""

    ENTRY = re.compile(r"^(\w+(?:, \w+)+),?((?: : .*)?(?:\n {4}.*)*)$", re.MULTILINE)

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = self.ENTRY.sub(
                lambda entry: "\n".join(name + entry[2] for name in entry[1].split(", ")),
                obj.docstring.value,
            )


if __name__ == "__main__":
    main()
