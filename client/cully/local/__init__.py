"""What is on this machine: git, settings, the sign-in and the journal. Standard library only."""
