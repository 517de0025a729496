"""One module for each ready-made target. Its source is copied into the stand-alone test of each finding."""
