from bestfirst_cli.terminal import printable


def test_control_characters_stay_text():
    assert printable("é\x1b[2J\n\x9b") == r"é\x1b[2J\n\x9b"


def test_direction_overrides_stay_text_and_languages_keep_their_joiners():
    assert printable("a\u202egpj.exe\u2066\u2028") == r"a\u202egpj.exe\u2066\u2028"
    assert printable("אב\u200f क्\u200dष") == "אב\u200f क्\u200dष"
