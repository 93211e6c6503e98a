"""Short videos of the sample's photos."""

import cv2

FPS = 30


def write_video(file, photos, seconds=1.0):
    """Shows each photo for `seconds`."""
    writer = cv2.VideoWriter(str(file), cv2.VideoWriter.fourcc(*"mp4v"), FPS, (640, 480))
    for frame in map(cv2.imread, map(str, photos)):
        for _ in range(round(seconds * FPS)):
            writer.write(frame)
    writer.release()
    return file
