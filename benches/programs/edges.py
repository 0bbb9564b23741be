"""An OpenCV program that knows nothing of cutset: it finds the edges in 100 pictures."""

import hashlib

import cv2
import numpy

random = numpy.random.default_rng(0)
pictures = [random.integers(0, 256, (480, 640, 3), dtype=numpy.uint8) for _ in range(4)]
digest = hashlib.md5()
for number in range(100):
    grey = cv2.cvtColor(cv2.UMat(pictures[number % len(pictures)]), cv2.COLOR_BGR2GRAY)
    smooth = cv2.medianBlur(grey, 3)
    slopes = cv2.convertScaleAbs(cv2.Sobel(smooth, cv2.CV_16S, 1, 0))
    small = cv2.resize(cv2.addWeighted(slopes, 0.8, grey, 0.2, 0), (400, 300))
    digest.update(cv2.threshold(small, 90, 255, cv2.THRESH_BINARY)[1].get())
print(digest.hexdigest())
