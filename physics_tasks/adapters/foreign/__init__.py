"""Other libraries' environments as `dm_env` environments. `pt.make` chooses among them."""
