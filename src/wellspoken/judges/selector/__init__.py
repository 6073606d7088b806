"""Which reply belongs after a conversation, learnt from the user's own chats without labels."""
