"""models/stereo on Middlebury's motorcycle (Scharstein et al., 2014), which scikit-image ships with its ground truth.

It needs `pip install scikit-image`, and leaves the disparity picture in motorcycle.png.
"""

import tempfile
from pathlib import Path

import numpy
from skimage.data import stereo_motorcycle
from skimage.io import imsave

from common import ROOT, cutset

with tempfile.TemporaryDirectory() as name:
    folder, (left, right, truth) = Path(name), stereo_motorcycle()
    imsave(folder / "left.png", left)
    imsave(folder / "right.png", right)
    numpy.save(folder / "truth.npy", truth)
    flags = {
        "--set": [f"height={truth.shape[0]}", f"width={truth.shape[1]}", "disparities=64"],
        "--input": [f"left={folder}/left.png", f"right={folder}/right.png"],
        "--expected": [f"disparity={folder}/truth.npy"],
        "--output": ["picture=motorcycle.png"],
        "--store": [f"{folder}/results.db"],
        "--budget": ["1"],
        "--rehearsals": ["0"],
    }
    words = [word for flag, values in flags.items() for value in values for word in (flag, value)]
    quality = cutset("run", ROOT / "models/stereo/model.toml", *words).result["quality"]
    print(f"{quality['off_by_more_than_1']:.1%} of the pixels with a known disparity are off by more than one.")
    print(f"The mean error is {quality['mean_error']:.2f} pixels.")
