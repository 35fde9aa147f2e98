"""The model as text. Whatever a catalog says stays text in each format."""
