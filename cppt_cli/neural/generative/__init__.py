"""Seq2seq and causal language models: answering, tuning and adapters."""

from cppt_cli.neural.generative.storage import open_extractor

__all__ = ["open_extractor"]
