"""Runs decoders in child processes, where one that crashes, hangs or eats memory costs only its own file."""
