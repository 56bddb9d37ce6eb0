"""What several of the classical methods share."""
