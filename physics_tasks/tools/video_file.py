"""Streams pictures into an mp4 or a gif, with the FFmpeg libraries in PyAV's wheel."""

import os
from fractions import Fraction
from typing import Any

import av
import av.filter
import numpy as np

from physics_tasks.tools.output_file import OutputFile

# An mp4 is written in fragments, so that it plays even if the process is killed. Closing it
# turns it into an ordinary one.
_CONTAINERS = {
    ".mp4": {"movflags": "hybrid_fragmented", "frag_duration": "500000", "flush_packets": "1"},
    ".gif": {"flush_packets": "1"},
}
_H264 = {"preset": "veryfast", "crf": "20", "tune": "zerolatency"}
_BT601 = 6  # What the conversion from RGB uses. Unless told, players guess by the picture's size.


class VideoFile(OutputFile):
    """Checks at once that `path` can be written, and replaces it when the first frame comes."""

    def __init__(self, path: str | os.PathLike[str], frame_rate: Fraction) -> None:
        super().__init__(path, "video", list(_CONTAINERS))
        self.frames, self._rate = 0, frame_rate
        self._stream: Any = None
        self._closed = False

    def write(self, picture: np.ndarray) -> None:
        """Adds a (height, width, 3) array of bytes."""
        if self._closed:
            raise ValueError(f"the video {self.path} is closed: make a new one")
        if self.suffix == ".mp4":  # Its colours come in blocks of 2 by 2.
            odd = [(0, size % 2) for size in picture.shape[:2]]
            picture = np.pad(picture, [*odd, (0, 0)], "edge")
        frame: Any = av.VideoFrame.from_ndarray(picture, format="rgb24")
        frame.pts, frame.time_base = self.frames, 1 / self._rate
        if self._stream is None:
            self._open(frame)
        if self.suffix == ".gif":
            self._palettes.push(frame)
            frame = self._palettes.pull()
        self._stream.container.mux(self._stream.encode(frame))
        self.frames += 1

    def _open(self, first: av.VideoFrame) -> None:
        # Without "file:", FFmpeg would take a name with a colon for an address.
        container = av.open(
            f"file:{self.path}", "w", self.suffix[1:], container_options=_CONTAINERS[self.suffix]
        )
        stream: Any
        if self.suffix == ".mp4":
            stream = container.add_stream("libx264", self._rate, _H264)
            stream.codec_context.pix_fmt, stream.codec_context.colorspace = "yuv420p", _BT601
        else:
            stream = container.add_stream("gif", self._rate)
            stream.codec_context.pix_fmt, self._palettes = "pal8", _palette_filter(first)
        stream.codec_context.height, stream.codec_context.width = first.height, first.width
        self._stream = stream

    def close(self) -> None:
        """Finishes the file, if it has any frames."""
        stream, self._stream, self._closed = self._stream, None, True
        if stream is not None:
            with stream.container as container:
                container.mux(stream.encode())


def _palette_filter(like: Any) -> av.filter.Graph:
    """Gives each frame its own 256 colours: a shared palette would need the whole video first."""
    graph = av.filter.Graph()
    source = graph.add_buffer(
        width=like.width, height=like.height, format=like.format, time_base=like.time_base
    )
    split, choose = graph.add("split"), graph.add("palettegen", "stats_mode=single")
    apply = graph.add("paletteuse", "new=1:dither=none")
    graph.link_nodes(source, split, apply, graph.add("buffersink"))
    split.link_to(choose, 1, 0)
    choose.link_to(apply, 0, 1)
    graph.configure()
    return graph
