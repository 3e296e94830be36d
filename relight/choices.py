"""The named choices that the command line, the studio and the engine share."""

QUALITIES = ("preview", "draft", "final")
CODECS = ("h264", "hevc", "prores", "prores4444")
PASSES = ("light", "lights", "plate", "depth", "normals", "albedo", "matte", "mpli")
