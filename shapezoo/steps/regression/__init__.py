"""The Gibbs sampler of shape regression."""
