import re
from pathlib import Path

import pytest

from toolbooth.errors import ToolboothError
from toolbooth.settings import Settings, variable

PAGE = (Path(__file__).parents[2] / "docs/settings.md").read_text()
DOCUMENTED = dict(re.findall(r"^\| `(TOOLBOOTH_\w+)` \|(.*?)\|", PAGE, re.M))


def test_every_setting_is_documented_and_nothing_else():
    assert DOCUMENTED.keys() == set(map(variable, Settings.model_fields))


def test_the_documented_defaults_are_the_real_ones():
    defaults = {name: cell.strip("` ") for name, cell in DOCUMENTED.items() if cell.startswith(" `")}
    assert Settings.from_environment(defaults) == Settings()
    with_default = {variable(name) for name, value in Settings() if value and name != "home"}
    assert with_default <= defaults.keys()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MAX_REQUEST_SIZE", "big"),
        ("UPSTREAM_TIMEOUT", "0"),
        *(("PUBLIC_URL", url) for url in ("booth.example", "https://", "https://booth.example/#/")),
    ],
)
def test_a_bad_value_is_refused_by_its_name(name, value):
    with pytest.raises(ToolboothError, match=f"TOOLBOOTH_{name} is not valid"):
        Settings.from_environment({f"TOOLBOOTH_{name}": value})
