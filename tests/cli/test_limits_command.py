"""The `sevgui limits` command."""

import pandas as pd
import pytest
from support.limit_tables import TRANSFER, get_limit_study

from sevgui import open_study
from sevgui.cli.main import main


@pytest.fixture
def study_path(tmp_path):
    path = tmp_path / "s.sevgui"
    get_limit_study().with_operating_limits(None).save(path)
    return str(path)


def test_limits_are_printed_saved_and_used_by_predict(study_path, tmp_path, capsys):
    options = ["--attribute", TRANSFER, "--max-terms", "0", "--required-margin", "150", "--revision", "B"]
    assert main(["limits", study_path, *options]) == 0
    assert open_study(study_path).operating_limits is None
    limits = get_limit_study().with_criteria(required_margin=150).derive_limits(TRANSFER, max_terms=0)
    assert limits.rules().equation[0] in capsys.readouterr().out
    assert main(["limits", study_path, *options, "--save"]) == 0
    saved = open_study(study_path)
    pd.testing.assert_frame_equal(saved.operating_limits.rules(), limits.rules())
    assert saved.document_details["revision"] == "B"
    assert main(["limits", study_path, "-o", str(tmp_path / "limits.csv")]) == 0
    assert TRANSFER in (tmp_path / "limits.csv").read_text(encoding="utf-8")
    states = saved.table[:40]
    states.to_csv(tmp_path / "states.csv", index=False)
    paths = [str(tmp_path / "states.csv"), "-o", str(tmp_path / "out.csv")]
    assert main(["predict", study_path, *paths, "--only", "outside-limits"]) == 0
    assert len(pd.read_csv(tmp_path / "out.csv")) == (~limits.predict(states).is_within).sum()
    assert main(["limits", study_path, "--required-margin", "300"]) == 2
    assert "out of date" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], f'Proposed: "{TRANSFER}"'),
        (["--max-terms", "2"], "need --attribute"),
        (["--attribute", TRANSFER, "--lower"], "Choose an upper limit"),
        (["--attribute", TRANSFER, "-o", "guide.doc"], ".pdf"),
    ],
)
def test_invalid_options_are_refused(study_path, options, message, capsys):
    assert main(["limits", study_path, *options]) == 2
    assert message in capsys.readouterr().err
