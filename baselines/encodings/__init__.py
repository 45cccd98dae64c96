"""The rival position encodings. Each file is one encoding, named after the file."""
