"""What the commands and the Python API both call: checked options in, results out.

Heavy imports wait until the options have been checked.
"""
