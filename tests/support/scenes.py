"""Rendered photos with known cameras, made once for all the tests of 3D."""

from dataclasses import replace
from functools import cache

import numpy as np

from bestfirst_cli.samples.dataset import make_thing
from bestfirst_cli.samples.scene import FOCAL, Camera, photograph
from bestfirst_common.features.view import view_features
from bestfirst_common.imaging.photo import read_photo
from bestfirst_common.sfm.matching import DescribedPhoto

BOX, POSTER, OTHER_BOX = range(3)
thing = cache(make_thing)


def camera_at(yaw):
    return Camera.orbiting(yaw, 20, 1.85)


def photo_of(faces, camera):
    return replace(read_photo(photograph(faces, camera, np.random.default_rng(0))), focal=FOCAL)


@cache
def view_of(number, yaw):
    photo = photo_of(thing(number).faces, camera_at(yaw))
    return DescribedPhoto(photo, view_features(photo, "normal"))


def views_of(number, *yaws):
    return [view_of(number, yaw) for yaw in yaws]
