"""Only the plug-ins that Beholder uses. The others would bring in GTK, QML and more of Qt."""

from PyInstaller.utils.hooks.qt import add_qt6_dependencies

from bundling.contents import used_qt_plugins

hiddenimports, _plugins, _translations = add_qt6_dependencies(__file__)
binaries = used_qt_plugins(_plugins)
