"""Beam transforms, the store and the run. Importing this package does not import Beam."""
