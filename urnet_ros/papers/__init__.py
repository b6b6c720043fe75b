"""What only the papers' experiments need: tables, figures and the checkpoint import."""
