"""The mathematics under the models. Nothing here imports PyMC."""
