"""Solutions, best responses and bounds."""
