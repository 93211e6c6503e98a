import pytest

from bestfirst import RequestError
from bestfirst_common.importing.spreadsheet import Spreadsheet, read_table

CLEAN = 'id,photo,title\n007,a.jpg,"Crème, brûlée"\n1987.10,b.jpg,"Two\nlines; ""quoted"""\n'
ROWS = [
    ("007", "a.jpg", {"title": "Crème, brûlée"}),
    ("1987.10", "b.jpg", {"title": 'Two\nlines; "quoted"'}),
]


def separated(delimiter):
    return CLEAN.replace(",", delimiter).replace(f"{delimiter} b", ", b")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (path := tmp_path / "s.csv").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return [(r.id, r.photos, r.fields) for r in read_table(Spreadsheet(path, **options)).rows]

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        separated(";"),
        "sep=;\n" + separated(";"),
        separated("\t").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(", b", ",\xa0b").replace("007", "007\0"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("id,photo,title", " Object ID , File_Name,TITLE"),
        CLEAN.replace("\n1987", "\n\n,,\nid,photo,title\n1987") + ",,\n\n",
        "Object\nThe collection, 2027; draft,,\n\n" + CLEAN,
        CLEAN.replace("007,", '"=""007""", '),
        CLEAN.replace("è", "e\u0300").rstrip(),
        CLEAN.replace("title\n", "title,,\n"),
    ],
)
def test_a_file_as_a_spreadsheet_saves_it_reads_like_a_clean_one(read, content):
    assert read(content) == ROWS


def test_options_settle_what_cannot_be_guessed(read):
    content = CLEAN.replace("id,photo", "Nr.,Bild").encode("cp1252")
    assert read(content, id_column="nr.", photo_column="bild", encoding="cp1252") == ROWS
    assert read(CLEAN, photo_column="")[0][2]["photo"] == "a.jpg"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (CLEAN.replace("id,", "nr,"), "--id-column"),
        (CLEAN.encode("cp1252"), "--encoding"),
        ("id,title,Title\n", "two columns named 'title'"),
        ("id,title\n1,Vase\n2,Bowl, blue\n", "Line 3 .* more cells"),
        ('id,title\n1,"Vase\n2,Bowl\n', "line 2 .* quotes"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(RequestError, match=cause):
        read(content)
