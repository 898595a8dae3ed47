"""MkDocs hooks: the parts of the manual that come from the code and the README.

In a page, `<!-- commands -->` becomes each command's options, and `<!-- api PACKAGE -->` the
signature and docstring of each of that package's public names.
"""

import argparse
import html
import logging
import re
from importlib import import_module
from pathlib import Path

import griffe
from mkdocs.structure.files import File

from evomed import catalogue

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
log = logging.getLogger("mkdocs.hooks")


def on_files(files, config):
    readme = (ROOT / "README.md").read_text("utf-8")
    content = re.sub(r"\]\((?!http|#)(docs/)?", lambda link: "](" if link[1] else "](../", readme)
    files.append(File.generated(config, "index.md", content=content))
    return files


def on_page_markdown(markdown, page, **_):
    markdown = markdown.replace("<!-- commands -->", "\n\n".join(_commands()))
    markdown = re.sub(r"<!-- api (\S+) -->", lambda mark: "\n\n".join(_api(mark[1])), markdown)
    return re.sub(r"\[([^]]+)\]\((\.\./[^)#]*)[^)]*\)", lambda link: _link(link, page), markdown)


def _link(link, page):
    """The site holds no source files, so a link to one becomes its path."""
    target = (DOCS / page.file.src_uri).parent.joinpath(link[2]).resolve()
    if target.is_relative_to(DOCS):
        return link[0]
    if not target.exists():
        log.warning("%s links to %s, which does not exist", page.file.src_uri, link[2])
    text, path = link[1], target.relative_to(ROOT).as_posix()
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
            log.warning("%s.%s has no docstring", package, name)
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
