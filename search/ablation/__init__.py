"""`--confirm`: what each option of the winner is worth, with an interval."""
