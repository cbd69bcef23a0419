"""Reading a user's file of questions, whatever its format and its shape."""
