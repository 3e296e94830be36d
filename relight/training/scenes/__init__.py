"""RelightVideo: seeded scenes, path-traced with Warp. Scenes are in metres, with y up."""
