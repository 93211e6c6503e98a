from tests.support.commands import assert_one_sentence, lines
from tests.support.processes import bestfirst


def test_keys_are_created_listed_and_revoked(tmp_path):
    assert bestfirst("keys", "create", "desk", "--role", "admin", cwd=tmp_path).returncode == 0
    astray = bestfirst("keys", "create", "phone", "--out", "nowhere/phone.key", cwd=tmp_path)
    assert_one_sentence(astray, "nowhere/phone.key")
    listed = lines(bestfirst("keys", "list", "--json", cwd=tmp_path))
    assert listed == [{"name": "desk", "role": "admin"}]
    assert bestfirst("keys", "revoke", "desk", cwd=tmp_path).returncode == 0
    assert_one_sentence(bestfirst("keys", "revoke", "desk", cwd=tmp_path), "no key 'desk'")


def test_a_keys_limits_are_listed_and_never_silently_dropped(tmp_path):
    def create(*options):
        return bestfirst("keys", "create", "guide", *options, cwd=tmp_path)

    assert create("--tag", "a", "--tag", "b").returncode == 2
    assert_one_sentence(create("--tag", " "), "empty")
    limits = ["--tag", "Hall 2", "--field", "year", "--field", "made in"]
    assert create(*limits).returncode == create(*limits, "--if-missing").returncode == 0
    assert_one_sentence(create("--tag", "other", "--if-missing"), "--tag 'Hall 2'")
    assert lines(bestfirst("keys", "list", "--json", cwd=tmp_path)) == [
        {"name": "guide", "role": "search", "tag": "Hall 2", "fields": ["made in", "year"]}
    ]
