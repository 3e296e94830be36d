"""Scene analysis: estimators, steadying over time, and camera tracking."""
