"""Where trials run: a private Ray on this machine, or a cluster."""
