"""The company's OpenID provider: its protocol, and who of its people may sign in."""
