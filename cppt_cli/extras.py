"""Packages that only some commands need."""

from importlib.util import find_spec

from cppt_cli.errors import InputError


def require(*packages: str) -> None:
    """Fail before any work is done if a package of the `bias` extra is missing."""
    for package in packages:
        if find_spec(package) is None:
            raise InputError(
                f'this needs the {package} package. In cppt\'s folder, run: pip install ".[bias]"'
            )
