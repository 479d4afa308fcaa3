"""Annotation bias across datasets. Models come in as callables."""
