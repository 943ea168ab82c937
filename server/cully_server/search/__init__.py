"""The text index, the vectors and Mem0, and ranking."""
