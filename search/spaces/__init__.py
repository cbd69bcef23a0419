"""What a run may try: options to search over, or recipes to compare."""
