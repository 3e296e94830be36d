"""Weights, the sample shot and the presets; installed as `relight_assets`."""
