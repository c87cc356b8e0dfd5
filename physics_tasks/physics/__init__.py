"""`Physics` over a back end, with views of its fields, named indexing and action specs."""
