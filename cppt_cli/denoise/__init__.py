"""Prompts, model folders, the ONNX runtime and the correction rules. No torch here."""
