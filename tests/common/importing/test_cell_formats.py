from datetime import datetime, time, timedelta

import pytest

from bestfirst_common.importing.cell_formats import as_shown

DAY = datetime(1987, 12, 3)


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (7, "General", "7"),
        (7.0, "General", "7"),
        (7, "@", "7"),
        (7, "000", "007"),
        (12345, "000", "12345"),
        (1987.1, "0.00", "1987.10"),
        (1987.12, "General", "1987.12"),
        (0.1 + 0.2, "General", "0.3"),
        (4006381333931, "General", "4006381333931"),
        (1987012, r"0000\-000", "1987-012"),
        (1987012, '0000"."000', "1987.012"),
        (12, '"INV "0000', "INV 0012"),
        (12, '"No; "General', "No; 12"),
        (2.5, "0", "3"),
        (0.5, "#.0#", ".5"),
        (1234567.5, "[$€-407]#,##0.00", "€1,234,567.50"),
        (-12, "#,##0;[Red](#,##0)", "(12)"),
        (-12, "0.0", "-12.0"),
        (0, '0;-0;"none"', "none"),
        (12, '_("$"* #,##0.00_)', "$12.00"),
        (0.25, "0%", "25%"),
        (1.5, "# ?/?", "1.5"),
        (1500, "0.00E+00", "1500"),
        (True, "General", "TRUE"),
        (DAY, "mm-dd-yy", "1987-12-03"),
        (DAY, r"yyyy\-mm", "1987-12"),
        (DAY, "DD.MM.YYYY", "03.12.1987"),
        (DAY, "[$-409]d mmmm yy;@", "3 December 87"),
        (DAY.replace(hour=9, minute=5), "d/m/yyyy h:mm", "1987-12-03 09:05"),
        (time(9, 5), "h:mm", "09:05"),
        (timedelta(hours=30), "[h]:mm:ss", "30:00:00"),
    ],
)
def test_a_value_reads_as_its_cell_shows_it(value, code, shown):
    assert as_shown(value, code) == shown
