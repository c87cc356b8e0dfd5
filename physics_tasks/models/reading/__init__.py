"""Finds, checks and reads a model file or a template. `models.files` is the way in."""
