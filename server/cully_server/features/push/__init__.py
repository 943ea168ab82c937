"""What a prompt is given unasked."""
