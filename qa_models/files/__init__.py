"""Writing files safely, and opening those that we wrote."""
