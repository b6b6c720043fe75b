"""`urnet teach`: new classes from words and marks."""
