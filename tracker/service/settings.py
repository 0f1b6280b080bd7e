"""The service's settings. Flags beat FLOORTRACK_*, which beat TRACKER_*, which beat the file."""

import os
import re
import ssl
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    InitSettingsSource,
    SettingsConfigDict,
)

from floortrack.common.documents import read_document
from floortrack.common.errors import InputError
from floortrack.common.names import TOPIC_FILTER
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.service.address import LOOPBACK, Address, Broker
from floortrack.tracker.service.scenescape.settings import is_scenescapes, translate
from floortrack.tracker.store.places import is_folder, is_nowhere

Topic = Annotated[str, Field(pattern=r"^[^+#$/\x00-\x1f][^+#\x00-\x1f]*$", max_length=200)]
CERTIFICATES = ("ca_cert", "client_cert", "client_key")
FILES = (*CERTIFICATES, "scene_file", "broker_auth", "manager_auth", "manager_ca_cert")
SCENE_SOURCES = {"scene_file", "manager"}
SECRETS = ("broker", "password", "http_token", "manager", "data")  # or may hold one


class ServiceSettings(Settings, BaseSettings):
    """`serve --help` and docs/service.md explain them. Keyword arguments are the flags."""

    model_config = SettingsConfigDict(
        env_prefix="FLOORTRACK_",
        env_ignore_empty=True,
        enable_decoding=False,
        coerce_numbers_to_str=True,
    )

    config: Path | None = None
    scene_file: Path | None = None
    manager: str | None = Field(default=None, pattern=r"^https?://[^@\s]+$")
    manager_auth: Path | None = None
    manager_ca_cert: Path | None = None
    shard: str = "0/1"
    share_embeddings: bool = False
    edit: bool = False

    broker: SecretStr | None = None
    embedded_broker: str = f"{LOOPBACK}:1883"
    user: str | None = None
    password: SecretStr | None = None
    broker_auth: Path | None = None
    ca_cert: Path | None = None
    client_cert: Path | None = None
    client_key: Path | None = None
    verify_server: bool = True
    prefix: Topic = "scenescape"
    qos: int = Field(default=1, ge=0, le=2)
    deepstream_topic: str | None = Field(default=None, pattern=TOPIC_FILTER)
    zones: bool | None = None
    home_assistant: bool = False
    discovery_prefix: Topic = "homeassistant"
    deadline_s: float = Field(default=0.25, ge=0.25, le=60)

    data: SecretStr | None = None
    keep_paths: float = Field(default=0, ge=0, le=3650)

    http: str = LOOPBACK
    http_port: int = Field(default=8080, ge=0, le=65535)
    http_token: SecretStr | None = None
    http_public: bool = False
    http_hosts: tuple[str, ...] = ()
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    ignored: tuple[str, ...] = ()  # SceneScape's keys and variables that were given in vain

    @classmethod
    def settings_customise_sources(cls, settings_cls: Any, init_settings: Any, **_: Any) -> Any:  # type: ignore[override]
        return init_settings, _Variables(settings_cls), _FileAndScenescape(settings_cls, {})

    @field_validator("http", "embedded_broker")
    @classmethod
    def _is_address(cls, text: str) -> str:
        Address.parse(text, 0)
        return text

    @field_validator("shard")
    @classmethod
    def _is_shard(cls, text: str) -> str:
        if not (found := re.fullmatch(r"(\d+)/(\d+)", text)) or int(found[1]) >= int(found[2]):
            raise ValueError("write it as I/N, with I from 0 to N - 1")
        return text

    @field_validator("log_level", mode="before")
    @classmethod
    def _usual_level(cls, level: object) -> str:
        name = str(level).lower()
        return {"trace": "debug", "warn": "warning"}.get(name, name)

    @field_validator("http_hosts", mode="before")
    @classmethod
    def _split(cls, names: object) -> object:
        return names.replace(",", " ").split() if isinstance(names, str) else names

    @field_validator("prefix", "discovery_prefix")
    @classmethod
    def _no_final_slash(cls, prefix: str) -> str:
        return prefix.rstrip("/")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        url = self.broker.get_secret_value() if self.broker else ""
        if not url and (self.user or self.password or self.broker_auth):
            raise ValueError("the embedded broker has no users: give --broker, or no credentials")
        if not url.lower().startswith("mqtts:") and any(getattr(self, c) for c in CERTIFICATES):
            raise ValueError("certificates were given, so the broker must be mqtts://HOST:PORT")
        if self.keep_paths and is_nowhere(self.store):
            raise ValueError("keep_paths needs a store, and data is none")
        if self.client_key and not self.client_cert:
            raise ValueError("client_key needs client_cert")
        if self.manager and not self.manager_auth:
            raise ValueError("manager needs manager_auth: a JSON file with user and password")
        return self

    @property
    def tracking(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in Settings.model_fields})

    @property
    def store(self) -> str | None:
        return self.data.get_secret_value() if self.data else None

    @property
    def http_address(self) -> Address:
        return Address.parse(self.http, self.http_port)

    @property
    def share(self) -> tuple[int, int]:
        """This replica's number, and how many there are."""
        index, count = self.shard.split("/")
        return int(index), int(count)

    @property
    def status_topic(self) -> str:
        return f"{self.prefix}/status/tracker/{self.share[0]}"

    def endpoint(self) -> Broker:
        """The broker, with its credentials and certificates loaded."""
        if not self.broker:
            raise InputError("give a broker, such as --broker mqtt://127.0.0.1:1883")
        broker = Broker.parse(self.broker.get_secret_value())
        user, password = read_credentials(self.broker_auth) if self.broker_auth else (None, None)
        password = self.password.get_secret_value() if self.password else password
        user, password = broker.user or self.user or user, broker.password or password
        if password and not user:
            raise InputError("the broker's password needs a user")
        return replace(broker, tls=broker.tls and self._tls(), user=user, password=password)

    def _tls(self) -> ssl.SSLContext:
        context = trusting(self.ca_cert)
        if not self.verify_server:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if self.client_cert:
            try:
                context.load_cert_chain(self.client_cert, self.client_key, password="")
            except OSError as error:
                raise InputError(
                    f"cannot use {self.client_cert} with the key in "
                    f"{self.client_key or 'it'}: {error.strerror}. Give unencrypted PEM files."
                ) from None
        return context


def trusting(authority: Path | None) -> ssl.SSLContext:
    """A TLS context that trusts this certificate authority, or else the system's."""
    try:
        return ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise InputError(f"{authority} is no CA certificate in PEM: {error.strerror}") from None


def read_credentials(path: Path) -> tuple[str, str]:
    found = _read_mapping(path)
    if not all(isinstance(found.get(key), str) for key in ("user", "password")):
        raise InputError(f'{path} must hold {{"user": "...", "password": "..."}}')
    return found["user"], found["password"]


def load_settings(**flags: Any) -> ServiceSettings:
    """From all sources. A flag that is None, or a variable that is empty, was not given."""
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return ServiceSettings(**_beneath({}, given))
    except ValidationError as error:
        raise InputError("; ".join(map(_explain, error.errors()))) from None


class _Variables(EnvSettingsSource):
    def __call__(self) -> dict[str, Any]:
        return _beneath(self.current_state, super().__call__())


class _FileAndScenescape(InitSettingsSource):
    """The TRACKER_* variables, and under them the settings file, which is ours or SceneScape's."""

    def __call__(self) -> dict[str, Any]:
        above = self.current_state
        path = Path(above.get("config", ""))
        document = _read_mapping(path) if "config" in above else {}
        foreign = is_scenescapes(document)
        theirs, ignored = translate(document if foreign else {}, os.environ, path.parent)
        own = {} if foreign else document
        ours = {key.replace("-", "_"): value for key, value in own.items() if value is not None}
        ours |= {name: path.parent / str(ours[name]) for name in FILES if name in ours}
        if "data" in ours and is_folder(place := str(ours["data"])):
            ours["data"] = str(path.parent / Path(place).expanduser())
        if not str((ours | theirs | above).get("broker")).lower().startswith("mqtts:"):
            theirs = {name: value for name, value in theirs.items() if name not in CERTIFICATES}
        return _beneath(above | theirs, ours) | _beneath(above, theirs) | {"ignored": ignored}


def _beneath(above: Mapping[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    """A scene file and a Manager are one choice, which the highest layer to name either makes."""
    if layer.keys() >= SCENE_SOURCES:
        raise InputError("give either a scene file or a Manager, not both")
    settled = SCENE_SOURCES if above.keys() & SCENE_SOURCES else ()
    return {name: value for name, value in layer.items() if name not in settled}


def _explain(error: Any) -> str:
    cause = error["msg"].removeprefix("Value error, ")
    if not error["loc"]:
        return cause
    name = str(error["loc"][0])
    if error["type"] == "extra_forbidden":
        near = get_close_matches(name, ServiceSettings.model_fields, 1)
        return f"there is no setting {name!r}" + (f"; did you mean {near[0]}?" if near else "")
    if error["type"] == "string_pattern_mismatch":
        cause = "write https://HOST, without a user" if name == "manager" else "not a usable topic"
    value = "" if name in SECRETS else f" is {error['input']!r}"
    return f"setting {name}{value}: {cause}"


def _read_mapping(path: Path) -> dict[str, Any]:
    try:
        found = read_document(path)
    except InputError as error:  # YAML's errors go on to quote the file, passwords and all
        cause, *rest = str(error).splitlines()
        line = re.search(r"line \d+", " ".join(rest))
        raise InputError(f"{path}, {line[0]}: not valid YAML" if line else cause) from None
    if not isinstance(found, dict | None):
        raise InputError(f"{path} must hold names with their values")
    return {str(key): value for key, value in (found or {}).items()}
