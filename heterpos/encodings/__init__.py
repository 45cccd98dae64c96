"""HeterPos as a plug-in, and its controls. Each file is one encoding, named after the file."""
