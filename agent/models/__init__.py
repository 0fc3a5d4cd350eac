"""Model providers behind one Protocol, and what their calls cost."""
