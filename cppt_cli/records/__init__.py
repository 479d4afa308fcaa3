"""Record shapes, JSONL streams, converters and the type inventory."""
