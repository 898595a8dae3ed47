"""The table of limits gives the code's own values."""

import pkgutil
import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/formats.md"
TABLES = "evomed_learn.limits"
PARSING = "evomed_plugins.expressions.parsing"
SHAPES = "evomed_plugins.representations"
CONSTANTS = {
    "Rows to learn from or evaluate": f"{TABLES}:MAX_ROWS",
    "Columns, each category counting as one": f"{TABLES}:MAX_COLUMNS",
    "Rows × columns": f"{TABLES}:MAX_CELLS",
    "Categories of a column": f"{TABLES}:MAX_CATEGORIES",
    "Classes": f"{TABLES}:MAX_CLASSES",
    "Rows for `kernel` and `genetic-svm`": "evomed_learn.methods.svm.base:MAX_ROWS",
    "Rows × columns for `kernel` and `genetic-svm`": "evomed_learn.methods.svm.base:MAX_CELLS",
    "Columns for `kernel`": "evomed_learn.methods.svm.kernel:MAX_FEATURES",
    "Rows for `--compare svm`": "evomed_learn.evaluation.classes.baselines:MAX_SVM_ROWS",
    "Repeats of a cross-validation": "evomed_learn.evaluation.study:MAX_REPEATS",
    "Refits for the effects": "evomed_learn.evaluation.study:MAX_REFITS",
    "Sites": "evomed_learn.evaluation.subgroups:MAX_SITES",
    "Subgroups of one column": "evomed_learn.evaluation.subgroups:MAX_SUBGROUPS",
    "Pixels of an image": "evomed_learn.io.images.pixels:MAX_PIXELS",
    "Pixels of a file's slices together": "evomed_learn.io.images.pixels:MAX_VOXELS",
    "A workbook, which is read whole": f"{TABLES}:MAX_WORKBOOK_BYTES",
    "The same, unpacked": f"{TABLES}:MAX_SHEET_BYTES",
    "One of a text file's first 200 lines": f"{TABLES}:MAX_LINE_BYTES",
    "Individuals of a population": "evomed.algorithm:MAX_POPULATION",
    "An ARFF file, which is read whole": f"{TABLES}:MAX_ARFF_BYTES",
    "A model file": "evomed_learn.models.files:MAX_FILE_BYTES",
    "Named values of an SQL export": "evomed_learn.export.sql_steps:MAX_COLUMNS",
    "Levels of a tree (`max_depth`)": f"{SHAPES}.trees.plugin:MAX_DEPTH",
    "Nodes of a tree (`max_length`)": f"{SHAPES}.trees.plugin:MAX_LENGTH",
    "Nodes of a network's tree": f"{SHAPES}.networks.wiring:MAX_LENGTH",
    "Types in a primitive set": f"{SHAPES}.trees.grammar:MAX_TYPES",
    "Characters of a formula given as text": f"{PARSING}:MAX_CHARACTERS",
    "Levels of a formula given as text or in a model file": f"{PARSING}:MAX_DEPTH",
    "A recipe": "evomed_plugins.recipes.recipe:MAX_FILE_BYTES",
    "Levels of nesting in a recipe": "evomed_plugins.recipes.recipe:MAX_DEPTH",
    "A hosts file": "evomed_plugins.backends.cluster.hosts:MAX_FILE_BYTES",
    "Workers on one host": "evomed_plugins.backends.cluster.hosts:MAX_WORKERS",
}


def test_each_stated_limit_is_the_one_in_the_code():
    section = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", PAGE.read_text("utf-8").split("\n## ")[1])
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line[:1] == "|"]
    stated = {
        what: int(re.sub(",| MiB", "", value)) * (2**20 if "MiB" in value else 1)
        for what, value in rows[2:]
    }
    assert stated == {what: pkgutil.resolve_name(name) for what, name in CONSTANTS.items()}
