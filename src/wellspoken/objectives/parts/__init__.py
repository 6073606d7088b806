"""What objectives are made of. No objective is defined here."""
