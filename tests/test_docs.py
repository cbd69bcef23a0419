import re

import pytest

from docs.generate import FOLDER, regenerated
from qa_models.config import Config
from qa_models.config.recipes import RECIPES


@pytest.mark.parametrize(
    ("page", "names"), [("options.md", Config.model_fields), ("models.md", RECIPES)]
)
def test_a_generated_table_is_whole_and_up_to_date(page, names):
    text = (FOLDER / page).read_text(encoding="utf-8")
    assert text == regenerated(text), "run `make docs`"
    assert set(names) <= set(re.findall(r"^\| `(\S+)` ", text, flags=re.MULTILINE))
