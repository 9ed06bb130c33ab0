import pytest

from labhand.cli.main import main


@pytest.fixture
def labhand(capsys):
    """Run the command; return its exit code, standard output and standard error."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run
