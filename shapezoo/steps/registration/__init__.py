"""The sampler for curve registration: one move a module, composed in ``sweep``."""
