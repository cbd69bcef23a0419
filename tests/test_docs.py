import re

import pytest

from docs.generate import FOLDER, regenerated
from qa_models.config import Config
from qa_models.config.recipes import RECIPES


@pytest.mark.parametrize(
    ("page", "names"), [("options.md", Config.model_fields), ("models.md", RECIPES)]
)
def test_a_generated_list_is_whole_and_up_to_date(page, names):
    text = (FOLDER / page).read_text(encoding="utf-8")
    assert text == regenerated(text), "run `make docs`"
    assert set(names) <= set(re.findall(r"^- `([\w-]+)", text, flags=re.MULTILINE))


@pytest.mark.parametrize(
    "page", [*FOLDER.glob("*.md"), *FOLDER.parent.glob("*.md")], ids=lambda page: page.name
)
def test_every_link_leads_to_a_file_and_its_heading(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
