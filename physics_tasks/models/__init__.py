"""Reading model files, and working with compiled models."""
