"""What no catalog states, worked out from metadata alone by pure functions of the model."""
