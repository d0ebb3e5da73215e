"""The tuned sampler of the log-Gaussian Cox process."""
