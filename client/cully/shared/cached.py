"""The two headers by which any call tells a client which of the notes that it keeps must go."""

# `id.revision` of each note, with commas.
CACHED_HEADER = "Cully-Cached"
# The ids of those that were withdrawn or edited, or that the caller may not see.
OUTDATED_HEADER = "Cully-Outdated"
# After a note that is kept with its step, and in the reply after the id of one whose step is history.
STEP = "+"
# So that the header stays under the 4 KB that proxies allow at the least.
MOST_CACHED_NOTES = 200
