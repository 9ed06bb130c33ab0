import pytest

from labhand.cli.main import main


@pytest.mark.parametrize(
    ("words", "code", "text"),
    [
        ("exec --help", 0, "Run a program that can import ROS"),
        ("bop score --help", 0, "Average recall, ADD and ADD-S"),
        ("cloth compete server --timeout 0", 2, "'0' is not a number of seconds"),
    ],
)
def test_the_command_explains_itself(capsys, words, code, text):
    with pytest.raises(SystemExit) as ending:
        main(words.split())
    assert ending.value.code == code
    assert text in " ".join("".join(capsys.readouterr()).split())
