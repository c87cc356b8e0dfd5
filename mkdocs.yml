site_name: physics_tasks
site_dir: build/site
hooks: [docs/site/root.py]
theme:
  name: readthedocs
  highlightjs: false  # It would come from another site.
  prev_next_buttons_location: none
extra_css: [docs/site/style.css]
# The manual links to examples, tasks and models, which are served as they are.
exclude_docs: |
  /build/
  /dist/
  /physics_tasks/
  /tests/
  *.egg-info/
  __pycache__/
  *.mp4
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/site/terms.py]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            show_signature_annotations: true
            line_length: 80
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
nav:
  - Home: README.md
  - Getting started:
      - docs/getting-started.md
      - docs/own-task.md
      - docs/walking.md
      - docs/migrating.md
  - Concepts:
      - docs/concepts.md
  - "Guides: build a task":
      - docs/tasks.md
      - docs/composition.md
      - docs/model-files.md
      - docs/model-edits.md
  - "Guides: run it":
      - docs/batches.md
      - docs/compiled.md
      - docs/wrappers.md
      - docs/snapshots.md
      - docs/rendering.md
  - "Guides: put an agent on it":
      - docs/training.md
      - docs/adapters.md
      - docs/planner.md
      - docs/viewer.md
      - docs/collecting.md
  - Reference:
      - docs/catalogue.md
      - docs/command-line.md
      - docs/performance.md
      - docs/api.md
      - CHANGELOG.md
      - BUILD.md
