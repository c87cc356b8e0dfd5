"""The `physics-tasks` command: argument parsing and printing. One module a subcommand."""
