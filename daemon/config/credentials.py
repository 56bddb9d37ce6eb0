"""Reads the secrets and certificates that a configuration points to."""

import dataclasses
import os
import ssl
from pathlib import Path

from ...adapters.errors import UserError
from ...adapters.mqtt.broker import Broker, parse_url
from ...adapters.stamps import SECOND
from .types import Config, Mqtt

LONGEST_PASSWORD = 65_535  # Bytes, in MQTT.
LONGEST_KEEPALIVE = 65_535  # Seconds, in MQTT.


def broker_for(config: Config, instance: str) -> Broker:
    mqtt = config.mqtt
    broker = parse_url(mqtt.url)
    # A trial leaves no session behind, and does not end that of a real run.
    trial = config.publish == "none"
    return dataclasses.replace(
        broker,
        client_id=mqtt.client_id or f"duhamel-{instance}{'-trial' if trial else ''}",
        version=mqtt.version,
        keepalive=min(max(round(mqtt.keepalive / SECOND), 1), LONGEST_KEEPALIVE),
        session=0 if trial else max(mqtt.session // SECOND, 1),
        username=mqtt.username,
        password=_sendable(_password(mqtt)),
        tls=_tls(mqtt) if broker.secure else None,
    )


def _password(mqtt: Mqtt) -> str | None:
    """The errors leave the names out, in case the password itself was written there."""
    if mqtt.password_env:
        if mqtt.password_env not in os.environ:
            raise UserError("the environment variable that mqtt.password_env names is not set")
        return os.environ[mqtt.password_env]
    try:
        return mqtt.password_file and Path(mqtt.password_file).read_text("utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8")
        raise UserError(f"cannot read the file that mqtt.password_file names: {cause}") from None


def _sendable(password: str | None) -> str | None:
    """paho would fail at the connection, with a traceback that shows part of the password."""
    try:
        if len((password or "").encode()) <= LONGEST_PASSWORD:
            return password
    except UnicodeError:
        pass
    raise UserError(f"the password must be UTF-8 text of at most {LONGEST_PASSWORD:,} bytes")


def _tls(mqtt: Mqtt) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=mqtt.ca)
    except OSError as error:
        raise UserError(f"cannot read mqtt.ca, {mqtt.ca}, as PEM: {error.strerror}") from None
    try:
        if mqtt.cert:
            context.load_cert_chain(mqtt.cert, mqtt.key, password="")  # Or it would prompt.
    except OSError as error:
        raise UserError(
            f"cannot use mqtt.cert and mqtt.key: {error.strerror}. "
            "They must be PEM files that belong together, and the key not encrypted."
        ) from None
    return context
