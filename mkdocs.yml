site_name: physics_tasks
docs_dir: .
site_dir: build/site
plugins: [search, same-dir]
theme: readthedocs
# The manual links to examples, tasks and models, which are served as they are.
exclude_docs: |
  /build/
  /dist/
  /physics_tasks/
  /tests/
  *.egg-info/
nav:
  - Home: README.md
  - Using it:
      - docs/migrating.md
      - docs/batches.md
      - docs/compiled.md
      - docs/compiled-tasks.md
      - docs/snapshots.md
      - docs/wrappers.md
      - docs/rendering.md
      - docs/command-line.md
  - Your own tasks:
      - docs/tasks.md
      - docs/own-task.md
      - docs/walking.md
      - docs/composition.md
      - docs/robots.md
      - docs/goal-tasks.md
      - docs/model-files.md
      - docs/model-edits.md
      - docs/randomisation.md
      - docs/checking.md
  - Agents and tools:
      - docs/adapters.md
      - docs/training.md
      - docs/planner.md
      - docs/viewer.md
      - docs/collecting.md
  - Reference:
      - docs/gallery.md
      - docs/catalogue.md
      - docs/api.md
      - docs/performance.md
      - docs/endurance.md
      - BUILD.md
      - CHANGELOG.md
