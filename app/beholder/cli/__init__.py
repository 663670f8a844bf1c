"""The command line. It imports Qt only to open the window."""
