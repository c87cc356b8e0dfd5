"""What a snapshot holds of a physics and a task, its file, and the versions of that file."""
