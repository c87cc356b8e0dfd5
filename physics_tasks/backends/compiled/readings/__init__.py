"""What a kernel reports besides the state: sensors and data fields."""
