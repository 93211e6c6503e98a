import pytest

from bestfirst_cli.result_sheet import as_cell

FORMULAS = ["=1+1", "+x", "-x", "@SUM(A1)", "  =A1", "\uff1dA1", "'quoted"]
VALUES = ["007", "1987.10", "3-4", "1/2", "12:30", "1E5", "50%", "MAR-1", "1 May", "true", "9" * 16]


@pytest.mark.parametrize("text", FORMULAS + VALUES)
def test_what_a_spreadsheet_would_run_or_convert_is_marked_as_text(text):
    assert as_cell(text) == f"'{text}"


@pytest.mark.parametrize("text", ["", "0", "1987", "E.12/3", "1.jpg", "May", "a=b", "Été 2"])
def test_other_text_is_left_alone(text):
    assert as_cell(text) == text


def test_no_control_character_hides_a_formula_or_steers_a_terminal():
    assert as_cell("\t=1\r\x1b[2J") == r"\t=1\r\x1b[2J"
