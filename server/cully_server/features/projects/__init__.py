"""Adding, restricting, sharing, renaming and merging projects."""
