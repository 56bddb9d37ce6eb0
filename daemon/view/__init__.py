"""What the page and the report show. None of it is saved."""
