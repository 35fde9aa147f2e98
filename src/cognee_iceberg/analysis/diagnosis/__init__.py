"""Works out which of the things that went wrong caused the others."""
