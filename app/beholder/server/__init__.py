"""The local API: OpenAI chat completions, and WebBrain Companion decisions."""
