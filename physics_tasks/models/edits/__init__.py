"""Keeps a model consistent after a program has written to it."""
