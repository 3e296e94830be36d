"""MPLI, physical shading and the compositor."""
