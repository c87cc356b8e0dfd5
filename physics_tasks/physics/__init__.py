"""`Physics` over one `MjData` or one `Batch`, with named indexing and action specs."""
