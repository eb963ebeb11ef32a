"""Neural language models: ours and those of Hugging Face, scored incrementally over a tree of prefixes."""
