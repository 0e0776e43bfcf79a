"""Runs a command on a pseudo-terminal. It needs only the standard library, so that the GPU tests can use it too."""

import contextlib
import fcntl
import os
import select
import signal
import struct
import termios
import time


class Terminal:
    """`feed` gets all that the command writes."""

    def __init__(self, warpsight, *args, env, size=(80, 24), feed=lambda data: None):
        self.output, self.feed, self.process = b"", feed, None
        self.master, self.device = os.openpty()
        self.modes = termios.tcgetattr(self.device)
        self.resize(*size)
        self.process = warpsight.start(*args, env=env, stdin=self.device, stdout=self.device, start_new_session=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()
        for file in self.master, self.device:
            with contextlib.suppress(OSError):
                os.close(file)

    def resize(self, width, height):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", height, width, 0, 0))
        if self.process:
            self.process.send_signal(signal.SIGWINCH)

    def press(self, keys):
        os.write(self.master, keys.encode())

    def read(self, patience_s=0.02):
        while select.select([self.master], [], [], patience_s)[0]:
            data = os.read(self.master, 1 << 16)
            self.output += data
            self.feed(data)
            patience_s = 0.005

    def until(self, condition, describe=lambda: ""):
        deadline = time.monotonic() + 40
        while True:
            ended = self.process.poll() is not None
            self.read()
            if condition():
                return
            assert not ended, self.process.stderr.read()
            assert time.monotonic() < deadline, describe()

    def end(self):
        """Waits, and returns the exit status."""
        self.until(lambda: self.process.poll() is not None)
        self.read(0)
        self.stderr = self.process.stderr.read()
        assert "Sanitizer" not in self.stderr, self.stderr
        return self.process.returncode

    def is_restored(self):
        left = self.output.rfind(b"\033[?1049l") > self.output.rfind(b"\033[?1049h")
        cursor = self.output.rfind(b"\033[?25h") > self.output.rfind(b"\033[?25l")
        return left and cursor and termios.tcgetattr(self.device) == self.modes
