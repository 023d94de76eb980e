# Array files and checkpoints.
