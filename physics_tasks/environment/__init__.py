"""The loop over one environment, the loops over a batch, and snapshots of both."""
