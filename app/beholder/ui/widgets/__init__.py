"""General widgets and the theme, which every page uses."""
