"""What other programs speak: OpenAI's protocol, its like for scans, and Wyoming."""
