from bestfirst_cli.terminal import printable


def test_control_characters_stay_text():
    assert printable("é\x1b[2J\n\x9b") == r"é\x1b[2J\n\x9b"
