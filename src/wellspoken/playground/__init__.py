"""Pages for the browser: a chat with several models, and blind judging."""
