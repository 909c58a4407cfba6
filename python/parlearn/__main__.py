"""Lets ``python -m parlearn`` stand for the ``parlearn`` command."""

from ._cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
