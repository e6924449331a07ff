"""Beam stages a package for remote workers through `--setup_file`; the rest is in pyproject.toml."""

from setuptools import setup

setup()
