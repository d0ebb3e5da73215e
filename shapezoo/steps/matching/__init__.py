"""The kernels, the search for modes, and the steps that sample a matching."""
