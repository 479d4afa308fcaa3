"""Asking a language model: the client, the instructions and labelling."""
