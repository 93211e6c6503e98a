"""Frames from a video file or a camera."""

import os
from collections.abc import Iterator
from pathlib import Path

import cv2

from bestfirst_proto.arrays import Array
from bestfirst_proto.errors import RequestError

USUAL_FPS = 30.0


class Video:
    """Iterates over BGR frames. `name` is a file, a camera's number, or a stream's URL."""

    def __init__(self, name: str) -> None:
        # FFmpeg and OpenCV would print their own lines beside our one sentence.
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        self.is_live = not Path(name).is_file()
        is_camera = self.is_live and name.isdecimal() and len(name) < 4
        self._name = "the stream" if "://" in name else name  # a URL may hold a password
        if is_camera:
            self._name, self._capture = f"camera {name}", cv2.VideoCapture(int(name))
        elif "://" in name or Path(name).exists():
            self._capture = cv2.VideoCapture(name if self.is_live else str(Path(name).absolute()))
        else:
            raise RequestError(f"There is no file {name}; give a video, or a camera's number.")
        stated = self._capture.get(cv2.CAP_PROP_FPS)
        self._fps = stated if 0 < stated <= 480 else USUAL_FPS
        self.seconds = 0.0
        """The time of the frame that was read last."""

    def __iter__(self) -> Iterator[Array]:
        first = latest = None
        try:
            while (read := self._capture.read())[0]:
                stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                if first is None or latest is None:
                    first = latest = stamp
                elif stamp > latest:
                    latest, self.seconds = stamp, max(self.seconds, stamp - first)
                else:  # some cameras and streams stamp no frame
                    self.seconds += 1 / self._fps
                yield read[1]
        finally:
            self._capture.release()
        if first is None:
            cause = "it is connected and not in use" if self.is_live else "it is a whole video"
            raise RequestError(f"Cannot read a frame from {self._name}; check that {cause}.")
