"""The demo: a stage with the real stack on it, a script for the model, the scenes, and the check after them."""
