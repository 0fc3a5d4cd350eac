"""What follows from the reports of the owner's phone."""
