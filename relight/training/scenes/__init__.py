"""RelightVideo: seeded scenes, path-traced with Mitsuba. Scenes are in metres, with y up."""
