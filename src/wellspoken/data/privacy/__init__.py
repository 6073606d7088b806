"""Personal details in conversations: finding, counting and swapping them."""
