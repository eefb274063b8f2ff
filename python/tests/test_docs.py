import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs/python.md"
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)


@pytest.mark.parametrize("number", range(3))
def test_the_manuals_examples_run(number):
    exec(EXAMPLES[number], {})
