"""Stands in for Redis where no server is installed."""

import sys

from fakeredis import TcpFakeServer

from sandbox.launch.ports import HOST


class _Server(TcpFakeServer):
    # Every thread of a worker connects at once.
    request_queue_size = 256


if __name__ == "__main__":
    server = _Server((HOST, int(sys.argv[1])))
    # Replies to a pipeline are written one by one, and each would wait 40 ms for the last to be acknowledged.
    server.RequestHandlerClass.disable_nagle_algorithm = True  # type: ignore[attr-defined]
    server.serve_forever()
