"""A proxy in front of PostgreSQL that loses one COMMIT, or its answer."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from harness.postgres_server import PostgresServer


@dataclass
class Loss:
    after: int  # How many commits pass first.
    reaches_postgres: bool
    then: Callable[[], None] = lambda: None  # Runs before the client's connection closes.
    happened: bool = False


class PostgresProxy:
    """After a loss PostgreSQL's end stays open, as when a network fails."""

    def __init__(self, postgres: PostgresServer) -> None:
        self.loss: Loss | None = None
        self._target = ("127.0.0.1", postgres.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self._abandoned: list[socket.socket] = []
        self.port: int = self._listener.getsockname()[1]

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        for end in self._sockets:
            _shut(end)
            end.close()

    def url(self, database: str) -> str:
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}?sslmode=disable"

    def end_abandoned_sessions(self) -> None:
        """What PostgreSQL's keepalives do in time."""
        for end in self._abandoned:
            _shut(end)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                postgres = socket.create_connection(self._target)
                for end in (client, postgres):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._sockets.append(end)
                muted, answered = threading.Event(), threading.Event()
                for relay in (self._relay_requests, self._relay_answers):
                    arguments = (client, postgres, muted, answered)
                    threading.Thread(target=relay, args=arguments, daemon=True).start()

    def _relay_requests(
        self,
        client: socket.socket,
        postgres: socket.socket,
        muted: threading.Event,
        answered: threading.Event,
    ) -> None:
        with suppress(OSError):
            while data := client.recv(1 << 16):
                loss = self._take_loss() if b"COMMIT\0" in data else None
                if loss is None:
                    postgres.sendall(data)
                    continue
                muted.set()
                self._abandoned.append(postgres)
                if loss.reaches_postgres:
                    postgres.sendall(data)
                    answered.wait()
                loss.then()
                _shut(client)
                return
        _shut(postgres)

    @staticmethod
    def _relay_answers(
        client: socket.socket,
        postgres: socket.socket,
        muted: threading.Event,
        answered: threading.Event,
    ) -> None:
        with suppress(OSError):
            while data := postgres.recv(1 << 16):
                if muted.is_set():
                    answered.set()
                    return
                client.sendall(data)
        _shut(client)

    def _take_loss(self) -> Loss | None:
        loss = self.loss
        if loss is None or loss.happened:
            return None
        loss.after -= 1
        loss.happened = loss.after < 0
        return loss if loss.happened else None


def _shut(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
