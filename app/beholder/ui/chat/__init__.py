"""Conversations: the sidebar, the transcript and the message box."""
