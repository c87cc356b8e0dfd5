"""`python -m physics_tasks` is `physics-tasks`."""

import sys

from physics_tasks.cli.main import main

sys.exit(main())
