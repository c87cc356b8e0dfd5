"""The loop over one environment, the loops over a batch, and what they have in common."""
