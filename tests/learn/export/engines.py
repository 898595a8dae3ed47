"""The databases and the browser that run the exports."""

import html
import io
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--allow-file-access-from-files",
    "--dump-dom",
] + ["--no-sandbox"] * IS_ROOT
TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN"}


def quoted(text, mark):
    return mark + str(text).replace(mark, 2 * mark) + mark


def loading(table, name):
    """Statements that make a table whose columns have a type each."""
    name = quoted(name, '"')
    kinds = (quoted(n, '"') + " " + TYPES.get(s.dtype.kind, "TEXT") for n, s in table.items())
    rows = (
        ", ".join("NULL" if pd.isna(cell) else quoted(cell, "'") for cell in row)
        for row in table.astype(object).to_numpy().tolist()
    )
    listed = ", ".join(f"({row})" for row in rows)
    return f"CREATE TEMP TABLE {name} ({', '.join(kinds)}); INSERT INTO {name} VALUES {listed};"


def in_duckdb(query, table, name="patients"):
    duckdb = pytest.importorskip("duckdb", reason="DuckDB has no build for this Python")
    settings = {"threads": 1, "autoinstall_known_extensions": False}
    with duckdb.connect(config=settings) as database:
        result = database.execute(loading(table, name)).execute(query)
        return pd.DataFrame(result.fetchall(), columns=[each[0] for each in result.description])


@contextmanager
def postgresql():
    """A server that listens only on a socket in its own folder. Gives what runs a query there."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not (initdb := shutil.which("initdb") or next(reversed(debian), None)):
        pytest.skip("needs PostgreSQL's initdb on the PATH, or where Debian puts it")
    programs = Path(initdb).resolve().parent
    # PostgreSQL refuses to run as root, and a socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        if IS_ROOT:
            shutil.chown(folder, "nobody")
        owner = {"user": "nobody" if IS_ROOT else None, "cwd": folder}
        options = [
            "-D",
            "data",
            "-U",
            "test",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run([programs / "initdb", *options], capture_output=True, check=True, **owner)
        options = ["-D", "data", "-h", "", "-k", folder, "-p", "5432", "-F", "-c", "jit=off"]
        with Path(folder, "log").open("w") as log:
            server = subprocess.Popen([programs / "postgres", *options], stderr=log, **owner)
        client = ["-h", folder, "-p", "5432", "-U", "test", "-d", "postgres"]

        def run(query, table, name="patients"):
            options = ["-X", "-q", "--csv", "-P", "null=<null>", "-v", "ON_ERROR_STOP=1"]
            done = subprocess.run(
                [programs / "psql", *client, *options],
                input=loading(table, name) + query,
                capture_output=True,
                encoding="utf-8",
                env={"PGCLIENTENCODING": "UTF8"},
            )
            assert not done.returncode, done.stderr
            return pd.read_csv(io.StringIO(done.stdout), keep_default_na=False, na_values="<null>")

        try:
            while subprocess.run([programs / "pg_isready", "-q", *client], env={}).returncode:
                assert server.poll() is None, Path(folder, "log").read_text()
            yield run
        finally:
            server.send_signal(signal.SIGINT)
            server.wait()


def probed(probe):
    """What this page has written into its <pre>, once Chromium has loaded it."""
    if not CHROMIUM:
        pytest.skip("needs chromium on the PATH")
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={probe.parent / 'profile'}", probe.as_uri()]
    dumped = subprocess.run(command, capture_output=True, check=True, timeout=120, encoding="utf-8")
    return html.unescape(re.search("<pre>(.*?)</pre>", dumped.stdout, re.S)[1])


# Finds each field by its label, and fills it in as a user would. The frames are phones.
TYPIST = """<pre></pre><script>onload = () => {
  document.querySelector("pre").textContent = JSON.stringify(TABLES.map((rows, n) => {
    const page = frames[n].document, all = selector => [...page.querySelectorAll(selector)];
    const results = rows.map(row => {
      for (const label of all("label")) {
        const field = label.control, text = row[label.textContent];
        const chosen = [...field.options ?? []].findIndex(each => each.textContent === text);
        if (!field.options) field.value = text;
        else field.selectedIndex = text ? (chosen < 0 ? field.length - 1 : chosen) : 0;
        field.dispatchEvent(new Event("input", {bubbles: true}));
      }
      const exact = element => element.dataset.value || null;
      return {
        prediction: exact(all("#prediction")[0]),
        ...Object.fromEntries(all("output").map(each => [each.name, exact(each)])),
        note: all("#state")[0].dataset.note,
        terms: all("tbody td:nth-child(2)").map(exact),
        shown: all("#result")[0].innerText,
      };
    });
    const root = page.documentElement;
    return {results, spills: root.scrollWidth > root.clientWidth, bold: all("b").length};
  }));
}</script>"""


def in_chromium(pages, tables, folder):
    """For each calculator: its results for its table's rows, and facts about its layout."""

    def typed(cell):
        text = "" if pd.isna(cell) else str(cell)
        return text.removesuffix(".0") if isinstance(cell, float) else text

    rows = json.dumps([table.astype(object).map(typed).to_dict("records") for table in tables])
    parts = ['<meta charset="utf-8"><script>TABLES = ', rows.replace("<", r"\u003c"), "</script>"]
    for number, page in enumerate(pages):
        (folder / f"{number}.html").write_text(page, "utf-8")
        parts.append(f'<iframe src="{number}.html" width="320" height="600"></iframe>')
    (probe := folder / "probe.html").write_text("".join([*parts, TYPIST]), "utf-8")
    return json.loads(probed(probe))
