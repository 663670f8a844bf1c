"""Beholder uses its local sockets alone, so it needs neither the TLS plug-ins nor a second OpenSSL."""

hiddenimports = ["PySide6.QtCore"]
