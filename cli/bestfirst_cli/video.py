"""Frames from a video file or a camera, and a video of them with their results drawn in."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from bestfirst_proto.arrays import Array
from bestfirst_proto.errors import RequestError
from bestfirst_proto.options import Size
from bestfirst_proto.updates import Found

USUAL_FPS = 30.0
CODECS = {".mp4": "mp4v", ".avi": "MJPG"}  # those that OpenCV's wheels can write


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
            self._capture = cv2.VideoCapture(
                _for_opencv(name if self.is_live else Path(name).absolute())
            )
        else:
            raise RequestError(f"There is no file {name}; give a video, or a camera's number.")
        stated = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps = stated if 0 < stated <= 480 else USUAL_FPS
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
                    self.seconds += 1 / self.fps
                self.frame: Array = read[1]
                yield self.frame
        finally:
            self._capture.release()
        if first is None:
            cause = "it is connected and not in use" if self.is_live else "it is a whole video"
            raise RequestError(f"Cannot read a frame from {self._name}; check that {cause}.")


def open_writer(file: Path, fps: float, size: Size) -> cv2.VideoWriter:
    """It takes BGR frames. Check `isOpened`, since OpenCV raises nothing."""
    codec = cv2.VideoWriter.fourcc(*CODECS[file.suffix.lower()])
    return cv2.VideoWriter(_for_opencv(file.absolute()), codec, fps, size)


def _for_opencv(name: str | Path) -> str:
    """The name as bytes, since OpenCV crashes on text that is not valid UTF-8."""
    return cast(str, os.fsencode(name))


class DrawnVideo:
    def __init__(self, file: Path, fps: float) -> None:
        if file.suffix.lower() not in CODECS:
            raise RequestError(f"Cannot draw to {file}; end its name in {' or '.join(CODECS)}.")
        if file.exists():  # it may be the very video that is read
            raise RequestError(f"Cannot draw to {file}, which exists; name a new file.")
        self._file, self._fps = file, fps
        self._writer: cv2.VideoWriter | None = None

    def add(self, frame: Array, found: Found) -> None:
        from bestfirst_cli.drawing import draw_on_frame

        if self._writer is None:
            self._size = frame.shape[1], frame.shape[0]
            self._writer = open_writer(self._file, self._fps, self._size)
        if not self._writer.isOpened():
            raise RequestError(
                f"Cannot draw to {self._file}; check that its folder can be written."
            )
        drawn = np.asarray(draw_on_frame(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), found))
        self._writer.write(cv2.resize(cv2.cvtColor(drawn, cv2.COLOR_RGB2BGR), self._size))

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()
