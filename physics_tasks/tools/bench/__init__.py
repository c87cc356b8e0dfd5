"""Speed beside peers. Timings drift, so contestants take short turns within one run."""
