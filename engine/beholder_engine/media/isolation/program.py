"""The interpreter's arguments that start a decoder's process. A packaged Beholder looks for them as it starts."""

PROGRAM = ["-P", "-m", "beholder_engine.media.isolation.server"]
