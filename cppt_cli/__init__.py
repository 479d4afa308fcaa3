"""Find and fix wrong labels in entity-typing and NER data."""

__version__ = "0.1.0"
