"""Notes that come from a conversation, or from a model's reply."""
