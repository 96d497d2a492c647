"""Reading pictures back."""

import io
from xml.etree import ElementTree

import numpy as np
from matplotlib.image import imread


def texts(svg):
    """Each piece of text in an SVG, which must be well-formed XML."""
    return [node.text for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def prose(svg):
    return " ".join(texts(svg))


def pixels(png):
    return np.round(255 * imread(io.BytesIO(png))[..., :3])
