"""The local API. The dialects of OpenAI, Ollama and WebBrain Companion are translations onto one `Query`."""
