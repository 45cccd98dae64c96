"""What a user asks for: typed options, from which the flags and the suite format derive."""
