"""Install skills, and say what they need."""
