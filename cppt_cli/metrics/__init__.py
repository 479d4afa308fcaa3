"""Scores for predicted and corrected labels, spans and triples, and agreement."""
