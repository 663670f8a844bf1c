"""A decoder for each kind of file. They run in a child process, and may raise whatever they like."""
