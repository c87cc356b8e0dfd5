"""Other libraries' interfaces, both ways: ours to theirs, and theirs to ours."""
