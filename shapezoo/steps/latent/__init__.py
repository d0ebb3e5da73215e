"""Samplers for a latent Gaussian vector behind class labels, and for its parameters."""
