"""Wrappers for one environment or a batch, ours or anyone's. Each module has a `Wrapper`."""
