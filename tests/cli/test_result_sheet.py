import csv
import io
import json

import pytest

from bestfirst import Update
from bestfirst_cli.result_sheet import ResultSheet, as_cell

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


@pytest.mark.parametrize("character", ["=", "x", "\U0001f3fa"])
def test_no_cell_is_longer_than_excel_takes(character):
    cell = as_cell(character * 40_000)
    assert 32_760 < len(cell.encode("utf-16-le")) / 2 <= 32_767 and cell.endswith(f"{character}…")


def test_metadata_with_control_characters_stays_json():
    metadata, file = {"note": "it\x92s\x7f\n\u202eé"}, io.StringIO()
    ResultSheet(file).add("a.jpg", Update(query_id="q", verdict="match", metadata=metadata))
    [row] = csv.DictReader(file.getvalue().splitlines())
    assert json.loads(row["metadata"]) == metadata
