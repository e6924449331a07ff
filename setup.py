"""Beam stages a package for remote workers through this file. The rest is in pyproject.toml."""

from setuptools import setup

setup()
