"""What only a GPU needs: a check that torch can use it, and steps replayed as graphs."""
