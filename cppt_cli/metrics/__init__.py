"""Scores for predicted and corrected labels."""
