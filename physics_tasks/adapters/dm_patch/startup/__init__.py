"""A folder for PYTHONPATH, from which each new Python imports `sitecustomize`."""
