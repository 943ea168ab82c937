"""The ways in over HTTP. They read input, make one call and word the reply, with no SQL and no rules."""
