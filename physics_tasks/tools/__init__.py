"""What runs, describes, records and measures environments."""
