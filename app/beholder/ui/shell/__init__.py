"""The application and its main window, which put the controllers and pages together."""
