"""Finds the command and the libraries that belong to this copy of the package."""

import os

_PACKAGE = os.path.dirname(os.path.realpath(__file__))


def find(relative_path: str) -> str:
    """A file such as "bin/warpsight": within the package in a wheel, and in the build folder in a checkout."""
    checkout = os.path.dirname(os.path.dirname(_PACKAGE))
    roots = [_PACKAGE, os.environ.get("WARPSIGHT_BUILD") or os.path.join(checkout, "build")]
    for root in roots:
        path = os.path.abspath(os.path.join(root, relative_path))
        if os.path.isfile(path):
            return path
    raise FileNotFoundError(
        f"{relative_path} is not in {' or '.join(roots)}; "
        "install the package with pip, or run 'make' and set WARPSIGHT_BUILD to its build folder"
    )
