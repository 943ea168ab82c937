"""What Cully has carried, and what each session was given."""
