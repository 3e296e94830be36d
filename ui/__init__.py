"""The studio; installed as `relight_ui`."""
