import re
from pathlib import Path

import pytest

METHODS = Path(__file__).parents[2] / "docs" / "methods"


@pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")
@pytest.mark.parametrize(("page", "printed"), [("kernels", "x"), ("genetic-svm", "worst")])
def test_the_examples_run(page, printed, capsys):
    text = (METHODS / f"{page}.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    for example in examples:
        exec(example, {})  # noqa: S102
        assert printed in capsys.readouterr().out
    assert examples
