"""A message is two lengths, a JSON object and some bytes. core/external/channel.cpp is the other end."""

from __future__ import annotations

import json
import socket
import struct
from typing import Any

LENGTHS = struct.Struct("=QQ")


def send(channel: socket.socket, fields: dict[str, Any], payload: bytes = b"") -> None:
    header = json.dumps(fields, ensure_ascii=False).encode(errors="replace")
    channel.sendall(LENGTHS.pack(len(header), len(payload)) + header + payload)


def receive(channel: socket.socket) -> tuple[dict[str, Any], bytes] | None:
    """None once the other end has closed."""
    lengths = channel.recv(LENGTHS.size, socket.MSG_WAITALL)
    if len(lengths) < LENGTHS.size:
        return None
    header_size, payload_size = LENGTHS.unpack(lengths)
    body = b""
    while len(body) < header_size + payload_size:
        part = channel.recv(header_size + payload_size - len(body), socket.MSG_WAITALL)
        if not part:
            return None
        body += part
    return json.loads(body[:header_size]), body[header_size:]
