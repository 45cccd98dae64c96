"""No encoding. It also takes out the backbone's own."""

from harness.model.position import Encoding


class NoEncoding(Encoding):
    display_name = "None"
