"""A hook for MkDocs that makes the whole clone the site's source.

The manual then has the same links as a site as it has in the clone: to the README, the examples and
the tasks. MkDocs refuses that folder as `docs_dir` in its settings.
"""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig


def on_config(config: MkDocsConfig) -> None:
    config.docs_dir = str(Path(config.config_file_path).parent)
