import pytest

from floortrack.common.errors import InputError
from floortrack.common.tables import read_table

COLUMNS = {"u": ["pixel x"], "x": [], "y": []}


def read(tmp_path, text):
    (path := tmp_path / "t.csv").write_bytes(text.encode())
    rows = read_table(path, COLUMNS, headerless=True)
    return [[row.number("u"), row.metres("x"), row.metres("y")] for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "u,x,y\n1200.5,-1.25,2\n3,4.125,5\n",
        "\ufeffPoints;;\r\n\r\nPixel X;X;Y\r\n1.200,5;-1,25;2\r\n;;\r\n3;4,125;5\r\n",
        'y,u,x,note\n2,"1,200.5",\N{MINUS SIGN}1.25,"a, b"\n5,3,4.125,\n',
        'u,x,y\r"1200,5","-1,25",2\r3,"4,125",5',
        "u\tx (cm)\ty [mm]\n1 200,5\t-125\t2000\n3\t412,5\t5000\n",
        "# u x y\n1200.5   -1.25 2\n# checked\n 3 4.125 5\n",
        "Survey\n1200,5;-1,25;2\n3;4,125;5\n",
    ],
)
def test_every_way_of_saving_gives_the_same_numbers(tmp_path, text):
    first, second = read(tmp_path, text)
    assert first + second == pytest.approx([1200.5, -1.25, 2, 3, 4.125, 5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("u;x;y\n1,200;3;4\n", "line 2: u is '1,200'.*thousands or decimals"),
        ("u,x,y\n1,2,3\n\n1,two,3\n", "line 4: x is 'two'"),
        ("u,x,y\n1,nan,3\n", "finite"),
        ("u,x,y\n#N/A,2,3\n", "u is '#N/A'"),
        ("u,x,y\n1,2\0,3\n", "x is"),
        ("u,x,y\n1,,3\n", "x is empty"),
        ("u,x,y\n1,2,5,3\n", "more cells than the header"),
        ("east,north,px\n1,2,3\n", "columns u, x, y"),
        ("u,x,y,pixel x\n1,2,3,4\n", "two columns stand for u"),
        ("", "no table"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
