"""A link on loopback that counts its bytes, and can be cut or frozen."""

import socket
import socketserver
import threading
from contextlib import suppress


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.bytes_up = self.bytes_down = 0
        self._port, self._sockets, self._is_cut = port, set(), False
        self._flowing, self._counting = threading.Event(), threading.Lock()
        self._flowing.set()
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.shutdown()
        self.cut()
        self._flowing.set()
        self.server_close()

    def cut(self):
        """Ends every connection, and each new one."""
        self._is_cut = True
        for one in list(self._sockets):
            _hang_up(one)

    def freeze(self):
        """Keeps the connections, and passes nothing."""
        self._flowing.clear()

    def restore(self):
        self._is_cut = False
        self._flowing.set()

    def finish_request(self, near, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as far:
            self._sockets |= {near, far}
            if not self._is_cut:
                threading.Thread(target=self._carry, args=[far, near, False], daemon=True).start()
                self._carry(near, far, True)
            self._sockets -= {near, far}

    def _carry(self, source, sink, is_up):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                self._flowing.wait()
                with self._counting:
                    self.bytes_up += len(data) * is_up
                    self.bytes_down += len(data) * (not is_up)
                sink.sendall(data)
        _hang_up(sink)


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
