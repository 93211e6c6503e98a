from bestfirst_services.settings import Settings


def test_the_names_of_public_fields_reach_the_services_whole(monkeypatch):
    names = ["artist", "Date made", 'Height, in "cm"']
    monkeypatch.setenv("BESTFIRST_PUBLIC_FIELD", 'artist, Date made, "Height, in ""cm"""')
    assert Settings().public_field == names
    for name, value in Settings(public_field=names[1:]).as_environment().items():
        monkeypatch.setenv(name, value)
    assert Settings().public_field == names[1:]
