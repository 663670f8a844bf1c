"""The window's state and background work. QtCore only: nothing here draws."""
